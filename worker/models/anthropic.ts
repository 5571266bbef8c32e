import type * as Api from "@anthropic-ai/sdk/resources/messages";
import type { Part } from "../../protocol/conversation.ts";
import { Failed } from "../../protocol/failure.ts";
import type { Tokens } from "../../protocol/usage.ts";
import { CACHED, systemBlocksOf } from "./cache-marks.ts";
import type { DraftPart, ReplyDraft } from "./draft.ts";
import { type HistoryEntry, historyOf, type Result } from "./history.ts";
import type { ModelApi } from "./model-api.ts";
import { reportedCost } from "./reported-cost.ts";
import type { ModelRequest } from "./request.ts";
import { roomForReply } from "./room-for-reply.ts";
import { objectSchema } from "./tool-schema.ts";

const CALL_ID = /^[\w-]{1,64}$/;
/** How many blocks before a mark the server looks for a cached prompt, and how many marks it takes. */
const LOOKBACK = 20;
const MAX_MARKS = 4;

type Message = { role: "user" | "assistant"; content: Api.ContentBlockParam[] };

export const ask: ModelApi = async (request, draft, exchange) => {
  await read(await exchange.streamEvents("/v1/messages", bodyOf(request)), draft);
};

function bodyOf(request: ModelRequest): Api.MessageCreateParamsStreaming {
  const { model, system, tools } = request;
  const history = historyOf(request, CALL_ID);
  const messages = messagesOf(history);
  const marked = blocksToMark(request, messages);
  for (const block of marked) Object.assign(block, { cache_control: CACHED });
  // Agents of other kinds may have the same tools.
  const markedTool = marked.length + 2 < MAX_MARKS ? tools.length - 1 : undefined;
  return {
    model: model.id,
    stream: true,
    // A stream may not ask for 0. The thinking stays as it was, since the cache is kept by it too.
    max_tokens: request.isRefresh ? 1 : roomForReply(request, history),
    ...thinkingFor(request),
    // This mark moves with the conversation.
    cache_control: CACHED,
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }, at) => ({
        name,
        description,
        input_schema: objectSchema(parameters),
        ...(at === markedTool && { cache_control: CACHED }),
      })),
    }),
    ...(system.trim() && { system: systemBlocksOf(request) }),
    messages,
  };
}

/** The end of the last request, if the server would not look back so far, and the end of what a new fork's siblings have too. */
function blocksToMark({ conversation }: ModelRequest, messages: Message[]): Api.ContentBlockParam[] {
  const [before = [], reply = [], latest = []] = [-3, -2, -1].map((at) => messages.at(at)?.content);
  const added = conversation.slice(conversation.findLastIndex(({ role }) => role === "assistant") + 1);
  const isNewFork = added.some((entry) => entry.role === "user" && entry.from === "task");
  return [
    reply.length + latest.length >= LOOKBACK ? before.at(-1) : undefined,
    isNewFork ? latest.findLast(({ type }) => type === "tool_result") : undefined,
  ].filter((block) => block !== undefined);
}

function thinkingFor({ effort }: ModelRequest): Pick<Api.MessageCreateParams, "thinking" | "output_config"> {
  if (!effort) return {};
  if (effort === "none") return { thinking: { type: "disabled" } };
  return {
    thinking: { type: "adaptive", display: "summarized" },
    output_config: { effort: effort === "minimal" ? "low" : effort },
  };
}

function messagesOf(history: HistoryEntry[]): Message[] {
  const messages: Message[] = [];
  const add = (role: HistoryEntry["role"], content: Api.ContentBlockParam[]) => {
    const last = messages.at(-1);
    if (last?.role === role) last.content.push(...content);
    else if (content.length > 0) messages.push({ role, content });
  };
  for (const entry of history) {
    add(entry.role, entry.role === "user" ? [{ type: "text", text: entry.text }] : entry.parts.map(blockOf));
    if (entry.role === "assistant") add("user", entry.results.map(resultBlockOf));
  }
  return messages;
}

function blockOf(part: Part): Api.ContentBlockParam {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "call") return { type: "tool_use", id: part.id, name: part.name, input: part.args };
  const { signature = "", redacted } = part.native as { signature?: string; redacted?: string };
  return redacted
    ? { type: "redacted_thinking", data: redacted }
    : { type: "thinking", thinking: part.text, signature };
}

function resultBlockOf({ id, text, isError, images }: Result): Api.ToolResultBlockParam {
  const pictures = images.map(
    ({ mimeType, data }): Api.ImageBlockParam => ({
      type: "image",
      source: { type: "base64", media_type: mimeType as Api.Base64ImageSource["media_type"], data },
    }),
  );
  const content = pictures.length > 0 ? [{ type: "text" as const, text }, ...pictures] : text;
  // An error may hold only text.
  return { type: "tool_result", tool_use_id: id, content, ...(isError && pictures.length === 0 && { is_error: true }) };
}

async function read(events: AsyncIterable<Api.RawMessageStreamEvent>, draft: ReplyDraft): Promise<void> {
  const blocks = new Map<number, DraftPart | undefined>();
  let explanation: string | null | undefined;
  for await (const event of events) {
    switch (event.type) {
      case "message_start":
        draft.responseModel = event.message.model;
        draft.tokens = revise(draft.tokens, event.message.usage);
        break;
      case "content_block_start":
        blocks.set(event.index, begin(event.content_block, draft));
        break;
      case "content_block_delta":
        extend(blocks.get(event.index), event.delta, draft);
        break;
      case "message_delta":
        draft.finishReason = event.delta.stop_reason ?? draft.finishReason;
        draft.tokens = revise(draft.tokens, event.usage);
        draft.cost = reportedCost(event.usage);
        explanation = event.delta.stop_details?.explanation ?? explanation;
        break;
      case "message_stop":
        draft.ending = endingOf(draft.finishReason, explanation);
        return;
    }
  }
}

function begin(block: Api.ContentBlock, draft: ReplyDraft): DraftPart | undefined {
  if (block.type === "tool_use") {
    const call = Object.assign(draft.begin("call"), draft.keep({ id: block.id ?? "", name: block.name ?? "" }));
    // Gateways that translate another API's reply put the whole of the arguments here.
    if (Object.keys(block.input ?? {}).length > 0) draft.append(call, JSON.stringify(block.input));
    return call;
  }
  if (block.type === "redacted_thinking") {
    return Object.assign(draft.begin("reasoning"), { native: { redacted: draft.keep(block.data) } });
  }
  if (block.type !== "text" && block.type !== "thinking") return undefined;
  const part = draft.begin(block.type === "text" ? "text" : "reasoning");
  draft.append(part, block.type === "text" ? block.text : block.thinking);
  if (block.type === "thinking") part.native = { signature: draft.keep(block.signature ?? "") };
  return part;
}

function extend(part: DraftPart | undefined, delta: Api.RawContentBlockDelta, draft: ReplyDraft): void {
  if (!part) return;
  if (delta.type === "text_delta") draft.append(part, delta.text);
  if (delta.type === "thinking_delta") draft.append(part, delta.thinking);
  if (delta.type === "input_json_delta") draft.append(part, delta.partial_json);
  if (delta.type === "signature_delta") part.native = { signature: draft.keep(delta.signature) };
}

function endingOf(reason: string | undefined, explanation?: string | null): ReplyDraft["ending"] {
  if (reason === "refusal")
    throw new Failed({ cause: "refusal", message: explanation || "The model refused to answer." });
  if (reason === "model_context_window_exceeded")
    throw new Failed({ cause: "overflow", message: "The reply filled the context window." });
  if (reason === "schema_enforcement_failed")
    throw new Failed({ cause: "server", message: "The server could not keep to a schema." });
  return reason === "max_tokens" || reason === "pause_turn" ? "cut off" : "complete";
}

/** Each report replaces the counts that it has. Its `input_tokens` leaves out what the cache read or wrote. */
function revise(before: Tokens | undefined, usage: Partial<Api.MessageDeltaUsage> | undefined): Tokens | undefined {
  if (!usage) return before;
  const { input = 0, cachedInput: read = 0, cacheWrite: written = 0, output = 0 } = before ?? {};
  const cachedInput = usage.cache_read_input_tokens ?? read;
  const cacheWrite = usage.cache_creation_input_tokens ?? written;
  const uncached = usage.input_tokens ?? input - read - written;
  return { input: uncached + cachedInput + cacheWrite, cachedInput, cacheWrite, output: usage.output_tokens ?? output };
}
