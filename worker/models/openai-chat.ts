import type * as Api from "openai/resources/chat/completions";
import type { Model } from "../../protocol/assignment.ts";
import { callsOf, type Part } from "../../protocol/conversation.ts";
import { CACHED, systemBlocksOf } from "./cache-marks.ts";
import { dataUrl, type HistoryEntry, historyOf, type Result } from "./history.ts";
import type { ModelApi } from "./model-api.ts";
import { type ReasoningNative, readChunks } from "./openai-chat-stream.ts";
import type { ModelRequest } from "./request.ts";
import { roomForReply } from "./room-for-reply.ts";
import { functionTools } from "./tool-schema.ts";
import { argumentsJson } from "./well-formed.ts";

const CALL_ID = /^[!-~]{1,40}$/;
const MISTRAL_CALL_ID = /^[a-zA-Z0-9]{9}$/;
const MISTRAL = /(mi|code|dev|magi|mini)stral|[mp]ixtral/i;
/** These refuse a past reply that has no `reasoning_content`, even when there was none to keep. */
const NEEDS_REASONING = /deepseek\.com|moonshot\./;
const MISTRALS_API = /mistral\.ai/;
const OPENAIS_API = /openai\.(azure\.)?com/;
const DEEPSEEK = /deepseek\.com/;
/** From Gemini 3 on, the first call of each reply needs a signature. This one stands in where none was kept. */
const NEEDS_SIGNATURE = /gemini(?!-[12]\b)/i;
const STAND_IN = { extra_content: { google: { thought_signature: "skip_thought_signature_validator" } } };

export const ask: ModelApi = async (request, draft, exchange) => {
  await readChunks(await exchange.streamEvents("/chat/completions", bodyOf(request)), draft, exchange);
};

function bodyOf(request: ModelRequest): Api.ChatCompletionCreateParamsStreaming {
  const { model, tools, effort } = request;
  const isMistral = MISTRAL.test(model.id) || MISTRALS_API.test(model.baseUrl);
  const history = historyOf(request, isMistral ? MISTRAL_CALL_ID : CALL_ID);
  return {
    model: model.id,
    stream: true,
    // Mistral sends its usage unasked, and refuses a field that it does not know.
    ...(!MISTRALS_API.test(model.baseUrl) && { stream_options: { include_usage: true } }),
    ...outputLimitOf(request, history),
    ...(effort === "none" && DEEPSEEK.test(model.baseUrl)
      ? { thinking: { type: "disabled" } }
      : effort && { reasoning_effort: effort }),
    ...(needsMarks(model) && { cache_control: CACHED }),
    ...(tools.length > 0 && { tools: functionTools(tools) }),
    messages: messagesOf(request, history, isMistral),
  };
}

/** As a rule none is sent: servers disagree on its name and its range, and most have a default that fits. */
function outputLimitOf(request: ModelRequest, history: HistoryEntry[]) {
  const { model, isRefresh } = request;
  if (model.needsOutputLimit) return { max_completion_tokens: isRefresh ? 1 : roomForReply(request, history) };
  if (!isRefresh) return {};
  return OPENAIS_API.test(model.baseUrl) ? { max_completion_tokens: 1 } : { max_tokens: 1 };
}

/** Other models cache without being asked. */
const needsMarks = ({ provider, id }: Model) => provider === "openrouter" && id.startsWith("anthropic/");

function messagesOf(
  request: ModelRequest,
  history: HistoryEntry[],
  isMistral: boolean,
): Api.ChatCompletionMessageParam[] {
  const { model, system } = request;
  const content = needsMarks(model) ? systemBlocksOf(request) : system;
  const messages: Api.ChatCompletionMessageParam[] = system.trim() ? [{ role: "system", content }] : [];
  for (const message of history.flatMap((entry) => serialize(entry, model))) {
    const last = messages.at(-1);
    // Many local models' templates refuse two user messages in a row, and Mistral's refuse one after a result.
    if (message.role === "user" && last?.role === "user") {
      last.content = joined(last.content, message.content);
      continue;
    }
    if (message.role === "user" && last?.role === "tool" && isMistral)
      messages.push({ role: "assistant", content: "Noted." });
    messages.push(message);
  }
  return messages;
}

function serialize(entry: HistoryEntry, model: Model): Api.ChatCompletionMessageParam[] {
  if (entry.role === "user") return [{ role: "user", content: entry.text }];
  // A tool message holds only text, so images follow in a user message.
  const pictures = entry.results.flatMap(picturesOf);
  return [
    assistantMessageOf(entry.parts, model),
    ...entry.results.map(({ id, text }) => ({ role: "tool" as const, tool_call_id: id, content: text })),
    ...(pictures.length > 0 ? [{ role: "user" as const, content: pictures }] : []),
  ];
}

function assistantMessageOf(parts: Part[], model: Model): Api.ChatCompletionAssistantMessageParam {
  const reasoning = parts.find((part) => part.type === "reasoning");
  // OpenRouter carries the signature among the reasoning's details.
  const needsSignature = NEEDS_SIGNATURE.test(model.id) && !reasoning?.native?.details;
  const calls = callsOf({ parts }).map(({ id, name, args, native }, at) => ({
    id,
    type: "function" as const,
    function: { name, arguments: argumentsJson(args) },
    ...(native ?? (needsSignature && at === 0 && STAND_IN)),
  }));
  const said = parts.map((part) => (part.type === "text" ? part.text : "")).join("");
  return {
    role: "assistant",
    content: said || null,
    ...(calls.length > 0 && { tool_calls: calls }),
    ...(NEEDS_REASONING.test(model.baseUrl) && { reasoning_content: "" }),
    ...(reasoning && reasoningFields(reasoning.text, reasoning.native ?? {}, said)),
  };
}

/** Reasoning goes back in the field that it came in. */
function reasoningFields(text: string, { field, details }: ReasoningNative, said: string): object {
  if (field === "content") {
    const blocks = (...texts: string[]) => texts.filter(Boolean).map((each) => ({ type: "text", text: each }));
    return { content: [{ type: "thinking", thinking: blocks(text) }, ...blocks(said)] };
  }
  if (!details) return field ? { [field]: text } : {};
  return {
    reasoning_details: details.map(({ slice, ...detail }) =>
      slice ? { ...detail, [slice.key]: text.slice(slice.start, slice.end) } : detail,
    ),
  };
}

function picturesOf({ id, images }: Result): Api.ChatCompletionContentPart[] {
  return images.flatMap((image) => [
    { type: "text", text: `An image from the result of call ${id}:` },
    { type: "image_url", image_url: { url: dataUrl(image) } },
  ]);
}

type UserContent = Api.ChatCompletionUserMessageParam["content"];

function joined(first: UserContent, second: UserContent): UserContent {
  if (typeof first === "string" && typeof second === "string") return `${first}\n\n${second}`;
  return [first, second].flatMap((each) => (typeof each === "string" ? [{ type: "text", text: each }] : each));
}
