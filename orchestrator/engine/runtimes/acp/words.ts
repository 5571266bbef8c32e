import type { ContentChunk } from "@agentclientprotocol/sdk/unstable";
import type { Part } from "../../../../protocol/conversation.ts";
import { textIn } from "./content.ts";
import { startsOver } from "./quirks.ts";

/** The most text that is kept of one reply. */
export const MAX_CHARACTERS = 16_000_000;

/** An agent's text, or its reasoning, since it was last taken. Each message is a paragraph. */
export class Words {
  readonly #type: "text" | "reasoning";
  #earlier = "";
  #message = "";
  #messageId?: string;
  /** What was already taken of the first of these messages, when a call came in the middle of it. */
  #beginning = "";

  constructor(type: "text" | "reasoning") {
    this.#type = type;
  }

  get text(): string {
    return this.#earlier && this.#message
      ? `${this.#earlier.trimEnd()}\n\n${this.#message}`
      : this.#earlier + this.#message;
  }

  /** The text, from where its first message began. */
  get whole(): string {
    return this.#beginning + this.text;
  }

  /** Returns the chunk as text. */
  add(chunk: ContentChunk): string {
    const { messageId } = chunk;
    if (!this.#earlier && !this.#message && (!messageId || messageId !== this.#messageId)) this.#beginning = "";
    if (messageId && messageId !== this.#messageId) this.endMessage();
    this.#messageId = messageId ?? this.#messageId;
    if (startsOver(chunk)) this.#message = "";
    const text = textIn(chunk.content);
    if (this.#beginning.length + this.#earlier.length + this.#message.length < MAX_CHARACTERS) this.#message += text;
    return text;
  }

  endMessage(): void {
    this.#earlier = this.text;
    this.#message = "";
  }

  /** Some agents count their messages from 1 in each prompt. */
  forgetId(): void {
    this.#messageId = undefined;
  }

  take(): Part[] {
    const { text } = this;
    this.#beginning = (this.#earlier ? "" : this.#beginning) + this.#message;
    this.#earlier = this.#message = "";
    return text ? [{ type: this.#type, text }] : [];
  }
}
