import type { Part, ToolCall } from "../../protocol/conversation.ts";
import { Failed } from "../../protocol/failure.ts";
import type { Tokens } from "../../protocol/usage.ts";

export const LARGEST_REPLY = 16 * 1024 * 1024;
export const TOO_LARGE = "The model's reply is larger than 16 MB.";
/** What a part counts for before it has any text, so that endless empty parts reach the limit too. */
const PART_SIZE = 64;
/** `JSON.parse` reads deeper values than `JSON.stringify` can write to the journal. */
const DEEPEST_ARGUMENTS = 200;

export interface DraftPart {
  type: Part["type"];
  /** Of a call: its arguments as JSON, as far as they have come. */
  text: string;
  id?: string;
  name?: string;
  aside?: boolean;
  native?: Record<string, unknown>;
}

/** A reply as it arrives, in the same shape for every API. It refuses to grow past `LARGEST_REPLY`. */
export class Draft {
  /** Set when the server has said that the reply is over. */
  ending?: "complete" | "cut off";
  finishReason?: string;
  responseModel?: string;
  tokens?: Tokens;
  readonly parts: DraftPart[] = [];
  readonly #onContent: (text: string) => void;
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
    return this.parts.flatMap((part): Part[] => {
      const { type, text, aside, native } = part;
      if (type === "call") return [callOf(part, this.ending === "cut off" && part === this.parts.at(-1))];
      if (!text && (type === "text" || !native)) return [];
      return [{ type, text, ...(aside && { aside }), ...(native && { native }) }];
    });
  }

  #grow(bytes: number): void {
    this.#size += bytes;
    if (this.#size > LARGEST_REPLY) throw new Failed({ cause: "length", message: TOO_LARGE });
  }
}

function callOf({ id = "", name = "", text, native }: DraftPart, cutOff: boolean): ToolCall {
  const call = { type: "call" as const, id, name, args: {}, ...(native && { native }) };
  if (!text.trim() && !cutOff) return call;
  try {
    const args = JSON.parse(text);
    if (isDeeperThan(DEEPEST_ARGUMENTS, args)) return { ...call, fault: "The arguments are nested too deeply." };
    if (typeof args === "object" && args !== null && !Array.isArray(args)) return { ...call, args };
    return { ...call, fault: "The arguments must be a JSON object." };
  } catch (error) {
    if (cutOff) return { ...call, fault: "The arguments were cut off at the output limit. Make smaller calls." };
    return { ...call, fault: `The arguments are not valid JSON: ${(error as Error).message.toWellFormed()}` };
  }
}

function isDeeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== "object" || value === null) return false;
  return levels === 0 || Object.values(value).some((inner) => isDeeperThan(levels - 1, inner));
}
