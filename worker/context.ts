import { type Compaction, compact } from "../protocol/compaction.ts";
import type { Conversation, Message, Reply, ToolResult, Turn } from "../protocol/conversation.ts";
import type { Tokens } from "../protocol/usage.ts";
import type { Prefix } from "./prefix.ts";

export const BYTES_A_TOKEN = 4;
export const TOKENS_AN_IMAGE = 1600;
/** A count that is further above the estimate owes that to some one passage, and not to the tokenizer. */
const MAX_SCALE = 2;

/** A rough count of the tokens that any part of a request takes. */
export function estimateTokens(value: unknown): number {
  let images = 0;
  const text = JSON.stringify(value, (key, inner) => {
    if (key === "images" && Array.isArray(inner)) images += inner.length;
    return key === "images" || key === "native" ? undefined : inner;
  });
  return Math.ceil(Buffer.byteLength(text) / BYTES_A_TOKEN) + images * TOKENS_AN_IMAGE;
}

const estimatePrefix = ({ bytes }: Prefix) => Math.ceil(bytes / BYTES_A_TOKEN);

/** An agent's conversation, and a running count of its size. */
export class Context {
  conversation: Conversation;
  readonly #task: number;
  #prefix: number;
  /** The size that the latest compaction left. */
  #compacted = 0;
  /** By how much the server's counts have run above the estimates. */
  #scale = 1;
  #estimated: number;
  /** What the server counted beyond the estimate. Never less: some leave out what they had cached. */
  #underestimate = 0;

  constructor(conversation: Conversation, prefix: Prefix) {
    this.conversation = conversation;
    this.#task = estimateTokens(conversation.find((entry) => entry.role === "user" && entry.from === "task") ?? "");
    this.#prefix = estimatePrefix(prefix);
    this.#estimated = this.#prefix + estimateTokens(conversation);
  }

  get tokens(): number {
    return this.#estimated + this.#underestimate;
  }

  /** What no compaction can take away: the system prompt, the tools and the task. */
  get fixed(): number {
    return Math.ceil(this.#scale * (this.#prefix + this.#task));
  }

  get floor(): number {
    return Math.max(this.fixed, Math.ceil(this.#scale * this.#compacted));
  }

  /** A search adds tools, and a server that fails adds a notice. */
  setPrefix(prefix: Prefix): void {
    const tokens = estimatePrefix(prefix);
    this.#estimated += tokens - this.#prefix;
    this.#prefix = tokens;
  }

  addMessages(messages: Message[]): void {
    this.conversation.push(...messages);
    this.#estimated += estimateTokens(messages);
  }

  addReply(reply: Reply, counted?: Tokens): Turn {
    const turn: Turn = { role: "assistant", ...reply, results: {} };
    this.conversation.push(turn);
    this.#estimated += estimateTokens(turn);
    if (counted) {
      this.#underestimate = Math.max(0, counted.input + counted.output - this.#estimated);
      this.#scale = Math.min(MAX_SCALE, this.tokens / this.#estimated);
    }
    return turn;
  }

  addResult(turn: Turn, id: string, result: ToolResult): void {
    turn.results[id] = result;
    this.#estimated += estimateTokens(result);
  }

  compact(compaction: Compaction): void {
    this.conversation = compact(this.conversation, compaction);
    this.#estimated = this.#prefix + estimateTokens(this.conversation);
    this.#compacted = this.#estimated;
    this.#underestimate = 0;
  }
}
