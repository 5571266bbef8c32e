import { causeOfEnding } from "../../protocol/causes.ts";
import { classifyError } from "../../protocol/classify.ts";
import { Failed } from "../../protocol/failure.ts";
import type { Tokens } from "../../protocol/usage.ts";
import type { DraftPart, ReplyDraft } from "./draft.ts";
import type { Exchange } from "./exchange.ts";
import { type CallPiece, CallSorter } from "./openai-chat-calls.ts";
import { reportedCost } from "./reported-cost.ts";

/** After the finish reason only the usage is still to come, and some servers then neither end nor close. */
const USAGE_WAIT_MS = 2000;

/** A chunk as compatible servers really send it. The SDK's type describes OpenAI's alone. */
interface Chunk {
  object?: string;
  model?: string;
  choices?: { delta?: Delta; message?: Delta; finish_reason?: string | null; usage?: Usage; error?: unknown }[];
  usage?: Usage | null;
  x_groq?: { usage?: Usage; error?: unknown };
}

interface Delta {
  content?: DeltaContent;
  refusal?: string | null;
  reasoning_content?: string | null;
  reasoning?: string | null;
  reasoning_text?: string | null;
  reasoning_details?: Detail[] | null;
  tool_calls?: CallPiece[] | null;
}

type DeltaContent = string | null | Block | Block[];
type Block = { text?: string; thinking?: DeltaContent };
type Detail = { type?: string; index?: number; text?: string; summary?: string };

interface Usage {
  prompt_tokens?: number;
  completion_tokens?: number;
  total_tokens?: number;
  prompt_tokens_details?: { cached_tokens?: number; cache_write_tokens?: number } | null;
  prompt_cache_hit_tokens?: number;
  cached_tokens?: number;
}

const REASONING_FIELDS = ["reasoning_content", "reasoning", "reasoning_text"] as const;

export type ReasoningNative = {
  field?: (typeof REASONING_FIELDS)[number] | "content";
  /** OpenRouter's signed blocks. In place of its text, each says where that lies in the part's. */
  details?: (Detail & { slice?: { key: "text" | "summary"; start: number; end: number } })[];
};

export async function readChunks(chunks: AsyncIterable<Chunk>, draft: ReplyDraft, exchange: Exchange): Promise<void> {
  const reader = new DeltaReader(draft);
  for await (const chunk of chunks) {
    const choice = chunk.choices?.[0];
    const usage = chunk.usage ?? choice?.usage ?? chunk.x_groq?.usage;
    if (usage?.prompt_tokens || usage?.completion_tokens) draft.tokens = tokensOf(usage);
    draft.cost = reportedCost(usage) ?? draft.cost;
    draft.responseModel = chunk.model || draft.responseModel;
    const error = choice?.error ?? chunk.x_groq?.error ?? (chunk.object === "error" && chunk);
    if (error) throw new Failed(classifyError(error));

    if (choice) reader.read(choice.delta ?? (draft.parts.length === 0 ? choice.message : undefined) ?? {});
    if (choice?.finish_reason) {
      if (!draft.finishReason) exchange.expectEndWithin(USAGE_WAIT_MS);
      draft.finishReason = choice.finish_reason;
    }
    if (draft.finishReason && usage && !choice) break;
  }
  // Nothing but `[DONE]` ends the events before the last byte.
  if (!draft.finishReason && exchange.exhausted) return;
  if (reader.refusal) throw new Failed({ cause: "refusal", message: reader.refusal.text });
  draft.ending = endingOf(draft.finishReason ?? "stop");
}

class DeltaReader {
  refusal?: DraftPart;
  #text?: DraftPart;
  #reasoning?: DraftPart & { native?: ReasoningNative };
  readonly #calls: CallSorter;
  readonly #draft: ReplyDraft;

  constructor(draft: ReplyDraft) {
    this.#draft = draft;
    this.#calls = new CallSorter(draft);
  }

  read(delta: Delta): void {
    // A server that fills several of these fields puts the same text in each.
    const field = REASONING_FIELDS.find((name) => delta[name] && typeof delta[name] === "string");
    const details = delta.reasoning_details ?? [];
    if (field && !details.some((detail) => detail.text || detail.summary)) this.#think(delta[field], { field });
    for (const detail of details) this.#addDetail(detail);
    this.#addContent(delta.content);
    for (const piece of delta.tool_calls ?? []) this.#calls.add(piece);
    if (!delta.refusal) return;
    this.refusal ??= this.#draft.begin("text");
    this.#draft.append(this.refusal, delta.refusal);
  }

  /** Mistral sends a list of blocks, with its reasoning among them. */
  #addContent(content: DeltaContent | undefined, isThought = false): void {
    if (!content) return;
    if (typeof content === "object") {
      for (const { text, thinking } of [content].flat()) this.#addContent(text ?? thinking, isThought || !!thinking);
    } else if (isThought) {
      this.#think(content, { field: "content" });
    } else {
      this.#text ??= this.#draft.begin("text");
      this.#draft.append(this.#text, String(content));
    }
  }

  #think(text: string | null | undefined, native?: ReasoningNative) {
    this.#reasoning ??= this.#draft.begin("reasoning");
    if (native) this.#reasoning.native = { ...native, ...this.#reasoning.native };
    this.#draft.append(this.#reasoning, text);
    return this.#reasoning;
  }

  #addDetail({ text, summary, ...fields }: Detail): void {
    const piece = text ?? summary ?? "";
    const part = this.#think(piece, { details: [] });
    const details = part.native?.details ?? [];
    const last = details.at(-1);
    const end = part.text.length;
    if (last?.slice && last.type === fields.type && last.index === fields.index) {
      const news = Object.entries(fields).filter(([name, value]) => value && value !== last[name as keyof Detail]);
      Object.assign(last, Object.fromEntries(news.map((entry) => this.#draft.keep(entry))));
      last.slice.end = end;
    } else if (text === undefined && summary === undefined) {
      details.push(this.#draft.keep(fields));
    } else {
      const key = text === undefined ? "summary" : "text";
      details.push(this.#draft.keep({ ...fields, slice: { key, start: end - piece.length, end } }));
    }
  }
}

function endingOf(reason: string): ReplyDraft["ending"] {
  const cause = causeOfEnding(reason) ?? (/error|abort|insufficient/i.test(reason) ? "server" : undefined);
  if (cause) throw new Failed({ cause, message: `The server ended the reply with "${reason}".` });
  return /length|max_\w*tokens|pause/i.test(reason) ? "cut off" : "complete";
}

function tokensOf(usage: Usage): Tokens {
  const input = usage.prompt_tokens ?? 0;
  const details = usage.prompt_tokens_details;
  return {
    input,
    cachedInput: details?.cached_tokens ?? usage.prompt_cache_hit_tokens ?? usage.cached_tokens ?? 0,
    cacheWrite: details?.cache_write_tokens ?? 0,
    // xAI and Gemini count reasoning in the total alone.
    output: Math.max(usage.completion_tokens ?? 0, (usage.total_tokens ?? 0) - input),
  };
}
