import type * as Api from "openai/resources/responses/responses";
import { classifyError } from "../../protocol/classify.ts";
import type { Part } from "../../protocol/conversation.ts";
import { Failed } from "../../protocol/failure.ts";
import { sharedSystemOf } from "./cache-marks.ts";
import type { DraftPart, ReplyDraft } from "./draft.ts";
import { dataUrl, type HistoryEntry, historyOf, type Result } from "./history.ts";
import type { ModelApi } from "./model-api.ts";
import { reportedCost } from "./reported-cost.ts";
import type { ModelRequest } from "./request.ts";
import { objectSchema } from "./tool-schema.ts";
import { argumentsJson } from "./well-formed.ts";

const CALL_ID = /^[\w-]{1,64}$/;
const MIN_OUTPUT_TOKENS = 16;
const PARAGRAPH = "\n\n";
const PART_TYPES: Record<string, Part["type"]> = { message: "text", reasoning: "reasoning", function_call: "call" };

/** A reasoning item's paragraphs are joined in the part's text; `summary` and `content` hold only their lengths. */
type Native = {
  id?: string;
  phase?: Api.ResponseOutputMessage["phase"];
  encrypted?: string;
  summary?: number[];
  content?: number[];
};

export const ask: ModelApi = async (request, draft, exchange) => {
  await read(await exchange.streamEvents("/responses", bodyOf(request)), draft);
};

function bodyOf(request: ModelRequest): Api.ResponseCreateParamsStreaming {
  const { model, system, tools, effort } = request;
  return {
    model: model.id,
    stream: true,
    store: false,
    include: ["reasoning.encrypted_content"],
    ...(request.isRefresh && { max_output_tokens: MIN_OUTPUT_TOKENS }),
    ...(model.provider === "openai" && { prompt_cache_key: cacheKeyOf(request) }),
    ...(effort && {
      reasoning: effort === "none" || model.summarizesReasoning === false ? { effort } : { effort, summary: "auto" },
    }),
    ...(tools.length > 0 && {
      tools: tools.map(({ name, description, parameters }) => ({
        type: "function",
        name,
        description,
        parameters: objectSchema(parameters),
        strict: false,
      })),
    }),
    ...(system.trim() && { instructions: system }),
    input: historyOf(request, CALL_ID).flatMap(itemsOf),
  };
}

/** Requests with one key go to one cache. So it is no agent's or run's own, but that of all which begin alike. */
function cacheKeyOf(request: ModelRequest): string {
  return process.getBuiltinModule("node:crypto").hash("sha256", sharedSystemOf(request), "base64url");
}

function itemsOf(entry: HistoryEntry): Api.ResponseInputItem[] {
  if (entry.role === "user") return [{ role: "user", content: entry.text }];
  // An item's id ties it to the reasoning before it, and is refused without that.
  const withIds = entry.parts.some((part) => part.type === "reasoning");
  return [...entry.parts.map((part) => itemOf(part, withIds)), ...entry.results.map(outputOf)];
}

function itemOf(part: Part, withIds: boolean): Api.ResponseInputItem {
  const native: Native = part.native ?? {};
  if (part.type === "reasoning") return reasoningOf(part.text, native);
  const id = withIds ? native.id : undefined;
  if (part.type === "call") {
    return { type: "function_call", id, call_id: part.id, name: part.name, arguments: argumentsJson(part.args) };
  }
  const phase = part.aside ? "commentary" : native.phase;
  if (!id) return { type: "message", role: "assistant", content: part.text, phase };
  const content = [{ type: "output_text" as const, text: part.text, annotations: [] }];
  return { type: "message", id, role: "assistant", status: "completed", content, phase };
}

function reasoningOf(text: string, { id = "", encrypted, summary = [], content }: Native): Api.ResponseReasoningItem {
  let start = 0;
  const take = (length: number) => {
    const paragraph = text.slice(start, start + length);
    start += length + PARAGRAPH.length;
    return paragraph;
  };
  return {
    type: "reasoning",
    id,
    summary: summary.map((length) => ({ type: "summary_text", text: take(length) })),
    content: content?.map((length) => ({ type: "reasoning_text", text: take(length) })),
    encrypted_content: encrypted,
  };
}

function outputOf({ id, text, images }: Result): Api.ResponseInputItem {
  const pictures = images.map((image) => ({ type: "input_image" as const, image_url: dataUrl(image) }));
  const output = pictures.length > 0 ? [{ type: "input_text" as const, text }, ...pictures] : text;
  return { type: "function_call_output", call_id: id, output };
}

async function read(events: AsyncIterable<Api.ResponseStreamEvent>, draft: ReplyDraft): Promise<void> {
  const open = new Map<number, DraftPart>();
  const partAt = (index: number, type: Part["type"]) => {
    const known = open.get(index);
    const part = known?.type === type ? known : draft.begin(type);
    open.set(index, part);
    return part;
  };
  let refusal: string | undefined;

  for await (const event of events) {
    switch (event.type) {
      case "response.output_item.added":
      case "response.output_item.done": {
        const type = PART_TYPES[event.item.type];
        const done = event.type === "response.output_item.done";
        if (type) fill(partAt(event.output_index, type), event.item, done, draft);
        if (done) open.delete(event.output_index);
        if (done) refusal ??= refusalIn(event.item);
        break;
      }
      case "response.output_text.delta":
      case "response.refusal.delta":
        draft.append(partAt(event.output_index, "text"), event.delta);
        break;
      case "response.reasoning_summary_text.delta":
      case "response.reasoning_text.delta":
        draft.append(partAt(event.output_index, "reasoning"), event.delta);
        break;
      case "response.function_call_arguments.delta":
        draft.append(partAt(event.output_index, "call"), event.delta);
        break;
      case "response.refusal.done":
        refusal = event.refusal;
        break;
      case "error":
        throw new Failed(classifyError(event));
      case "response.completed":
      case "response.incomplete":
      case "response.failed":
        fillGaps(event.response.output ?? [], new Set(open.values()), draft);
        refusal ??= event.response.output?.map(refusalIn).find(Boolean);
        return end(event, refusal, draft);
    }
  }
}

/** Some servers send an item whole, or at all, only in their last event. */
function fillGaps(output: Api.ResponseOutputItem[], open: Set<DraftPart>, draft: ReplyDraft): void {
  const streamed = Map.groupBy(draft.parts, (part) => part.type);
  for (const item of output) {
    const type = PART_TYPES[item.type];
    if (!type) continue;
    const part = streamed.get(type)?.shift();
    if (!part || open.has(part)) fill(part ?? draft.begin(type), item, true, draft);
  }
}

function refusalIn(item: Api.ResponseOutputItem): string | undefined {
  return item.type === "message" ? item.content?.find((each) => each.type === "refusal")?.refusal : undefined;
}

/** Only an item that is done can be trusted: before that, its encrypted reasoning is a shorter, useless one. */
function fill(part: DraftPart, item: Api.ResponseOutputItem, done: boolean, draft: ReplyDraft): void {
  let text = "";
  let native: Native | undefined;
  if (item.type === "function_call") {
    Object.assign(part, draft.keep({ id: item.call_id || part.id, name: item.name || part.name }));
    text = item.arguments;
    native = { id: item.id };
  } else if (item.type === "message") {
    part.aside = item.phase === "commentary";
    text = (item.content ?? []).map((each) => (each.type === "output_text" ? each.text : "")).join("");
    native = { id: item.id, ...(item.phase === "final_answer" && { phase: item.phase }) };
  } else if (item.type === "reasoning") {
    const [summary = [], content = []] = [item.summary, item.content].map((list) => list?.map((each) => each.text));
    text = [...summary, ...content].join(PARAGRAPH);
    // With neither of these, the item is only a reference to something that the server has not stored.
    if (item.encrypted_content || content.length > 0) {
      native = {
        id: item.id,
        encrypted: item.encrypted_content ?? undefined,
        summary: summary.map(({ length }) => length),
      };
      if (content.length > 0) native.content = content.map(({ length }) => length);
    }
  }
  if (!done) return;
  if (text) draft.rewrite(part, text);
  part.native = draft.keep(native);
}

function end(
  { type, response }: { type: string; response: Api.Response },
  refusal: string | undefined,
  draft: ReplyDraft,
) {
  const { usage, error, status } = response;
  const reason = response.incomplete_details?.reason;
  draft.responseModel = response.model;
  draft.finishReason = reason ?? status;
  if (usage) {
    draft.cost = reportedCost(usage);
    const { cached_tokens, cache_write_tokens } = usage.input_tokens_details ?? {};
    const [input, output] = [usage.input_tokens ?? 0, usage.output_tokens ?? 0];
    draft.tokens = { input, cachedInput: cached_tokens ?? 0, cacheWrite: cache_write_tokens ?? 0, output };
  }
  if (type === "response.failed" || status === "failed" || status === "cancelled") {
    throw new Failed(classifyError(error ?? "The server gave up on its reply."));
  }
  if (refusal !== undefined || reason === "content_filter") {
    throw new Failed({ cause: "refusal", message: refusal || "A content filter stopped the reply." });
  }
  draft.ending = type === "response.incomplete" || status === "incomplete" ? "cut off" : "complete";
}
