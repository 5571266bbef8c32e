import type { Part, ToolCall } from "../../protocol/conversation.ts";
import { Failed, type Failure } from "../../protocol/failure.ts";
import type { Tokens } from "../../protocol/usage.ts";
import { isRecord } from "../../system/is-record.ts";
import { isTooDeep } from "../../system/text/json-depth.ts";
import { isRepeating, RepetitionWatch } from "./repetition.ts";

export const MAX_REPLY_SIZE = 16 * 1024 * 1024;
export const TOO_LARGE = "The model's reply is larger than 16 MB.";
/** What a part counts for before it has any text, so that endless empty parts reach the limit too. */
const PART_SIZE = 64;
export const MAX_CALLS = 1000;
const TOO_MANY_CALLS =
  "Your reply had over 1,000 calls, which is the limit. None was run, and only this one is shown. Make fewer at a time.";

const REPEATING: Failure = { cause: "loop", message: "The model repeated one passage without end, and was stopped." };

export interface DraftPart {
  type: Part["type"];
  /** Of a call: its arguments as JSON, as far as they have come. */
  text: string;
  id?: string;
  name?: string;
  aside?: boolean;
  native?: Record<string, unknown>;
}

/** A reply as it arrives, in the same shape for every API. It refuses to grow past `MAX_REPLY_SIZE`. */
export class ReplyDraft {
  /** Set when the server has said that the reply is over. */
  ending?: "complete" | "cut off";
  finishReason?: string;
  responseModel?: string;
  tokens?: Tokens;
  cost?: number;
  readonly parts: DraftPart[] = [];
  readonly #onContent: (text: string) => void;
  readonly #repetition = new RepetitionWatch();
  #size = 0;

  constructor(onContent: (text: string) => void) {
    this.#onContent = onContent;
  }

  begin(type: DraftPart["type"]): DraftPart {
    const part = { type, text: "" };
    this.#grow(PART_SIZE);
    this.parts.push(part);
    this.#onContent("");
    return part;
  }

  append(part: DraftPart, text: string | null | undefined): void {
    if (!text) return;
    this.#grow(Buffer.byteLength(text));
    part.text += text;
    this.#onContent(part.type === "call" ? "" : text);
    if (this.#repetition.isEndless(part.text, part.type === "call" ? "call" : "prose")) throw new Failed(REPEATING);
  }

  /** Puts a part's final text in place of its pieces. */
  rewrite(part: DraftPart, text: string): void {
    this.#grow(Buffer.byteLength(text) - Buffer.byteLength(part.text));
    this.#onContent(part.text || part.type === "call" ? "" : text);
    part.text = text;
  }

  /** Counts what is kept beside the parts' text, such as a signature. */
  keep<T>(value: T): T {
    this.#grow(JSON.stringify(value)?.length ?? 0);
    return value;
  }

  finish(): Part[] {
    const last = this.parts.at(-1);
    // Asked to go on from there, it would only repeat more.
    if (this.ending === "cut off" && last?.type === "text" && isRepeating(last.text)) throw new Failed(REPEATING);
    const calls = this.parts.filter(({ type }) => type === "call");
    return this.parts.flatMap((part): Part[] => {
      const { type, text, aside, native } = part;
      // Thousands of refusals would fill the context, so one stands for all.
      if (type === "call" && calls.length > MAX_CALLS)
        return part === calls[0] ? [{ ...callOf(part, false), fault: TOO_MANY_CALLS }] : [];
      if (type === "call") return [callOf(part, this.ending === "cut off" && part === this.parts.at(-1))];
      if (!text && (type === "text" || !native)) return [];
      return [{ type, text, ...(aside && { aside }), ...(native && { native }) }];
    });
  }

  #grow(bytes: number): void {
    this.#size += bytes;
    if (this.#size > MAX_REPLY_SIZE) throw new Failed({ cause: "length", message: TOO_LARGE });
  }
}

function callOf({ id = "", name = "", text, native }: DraftPart, cutOff: boolean): ToolCall {
  const call = { type: "call" as const, id, name, args: {}, ...(native && { native }) };
  if (!text.trim() && !cutOff) return call;
  try {
    const args = JSON.parse(text);
    if (isTooDeep(args)) return { ...call, fault: "The arguments are nested too deeply." };
    if (isRecord(args)) return { ...call, args };
    return { ...call, fault: "The arguments must be a JSON object." };
  } catch (error) {
    if (cutOff) return { ...call, fault: "The arguments were cut off at the output limit. Make smaller calls." };
    return { ...call, fault: `The arguments are not valid JSON: ${(error as Error).message.toWellFormed()}` };
  }
}
