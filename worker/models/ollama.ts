import { classifyError } from "../../protocol/classify.ts";
import { callsOf } from "../../protocol/conversation.ts";
import { Failed } from "../../protocol/failure.ts";
import { ollamaRoot } from "../../protocol/ollama.ts";
import type { DraftPart, ReplyDraft } from "./draft.ts";
import { type HistoryEntry, historyOf } from "./history.ts";
import type { ModelApi } from "./model-api.ts";
import type { ModelRequest } from "./request.ts";
import { functionTools } from "./tool-schema.ts";

// Ollama's own API. Its copies of the other three take no window, and cut a prompt that does not fit the default one.

const CALL_ID = /^[!-~]{1,64}$/;

interface Chunk {
  model?: string;
  message?: {
    content?: string;
    thinking?: string;
    tool_calls?: { id?: string; function: { name: string; arguments: unknown } }[];
  };
  error?: unknown;
  done?: boolean;
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

export const ask: ModelApi = async (request, draft, exchange) => {
  const url = new URL(`${ollamaRoot(request.model.baseUrl)}/api/chat`);
  await read(await exchange.stream(url, bodyOf(request), chunksIn), draft);
};

function bodyOf(request: ModelRequest): object {
  const { model, system, tools, effort } = request;
  return {
    model: model.id,
    options: { num_ctx: model.contextWindow },
    // By default it drops the start of a long prompt, or of one that a long reply pushes out.
    truncate: false,
    shift: false,
    ...(effort && { think: effort !== "none" && effort }),
    tools: functionTools(tools),
    messages: [
      ...(system.trim() ? [{ role: "system", content: system }] : []),
      ...historyOf(request, CALL_ID).flatMap(messagesOf),
    ],
  };
}

function messagesOf(entry: HistoryEntry): object[] {
  if (entry.role === "user") return [{ role: "user", content: entry.text }];
  const joined = (type: "text" | "reasoning") =>
    entry.parts.map((part) => (part.type === type ? part.text : "")).join("");
  const calls = callsOf(entry);
  const images = entry.results.flatMap((result) => result.images.map(({ data }) => data));
  return [
    {
      role: "assistant",
      content: joined("text"),
      thinking: joined("reasoning"),
      tool_calls: calls.map(({ id, name, args }) => ({ id, function: { name, arguments: args } })),
    },
    ...entry.results.map(({ id, text }, at) => ({
      role: "tool",
      tool_call_id: id,
      tool_name: calls[at]?.name,
      content: text,
    })),
    // Most templates show images only in a user's message.
    ...(images.length > 0 ? [{ role: "user", content: "The images from these results, in order:", images }] : []),
  ];
}

async function* chunksIn(body: AsyncIterable<Uint8Array>): AsyncGenerator<Chunk> {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const bytes of body) {
    const lines = decoder.decode(bytes, { stream: true }).split("\n");
    lines[0] = rest + lines[0];
    rest = lines.pop() ?? "";
    for (const line of lines) if (line.trim()) yield JSON.parse(line);
  }
}

async function read(chunks: AsyncIterable<Chunk>, draft: ReplyDraft): Promise<void> {
  let reasoning: DraftPart | undefined;
  let text: DraftPart | undefined;
  for await (const { message = {}, error, ...chunk } of chunks) {
    if (error) throw new Failed(classifyError(error));
    draft.responseModel = chunk.model;
    if (message.thinking) {
      reasoning ??= Object.assign(draft.begin("reasoning"), { native: { field: "reasoning" } });
      draft.append(reasoning, message.thinking);
    }
    if (message.content) {
      text ??= draft.begin("text");
      draft.append(text, message.content);
    }
    for (const { id, function: call } of message.tool_calls ?? []) {
      const part = Object.assign(draft.begin("call"), draft.keep({ id, name: call.name }));
      draft.append(part, JSON.stringify(call.arguments ?? {}));
    }
    if (!chunk.done) continue;
    const { prompt_eval_count: input, eval_count: output = 0, done_reason: reason } = chunk;
    if (input) draft.tokens = { input, cachedInput: 0, cacheWrite: 0, output };
    draft.finishReason = reason;
    draft.ending = reason === "length" ? "cut off" : "complete";
    return;
  }
}
