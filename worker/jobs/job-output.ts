import { StringDecoder } from "node:string_decoder";
import { findIn } from "../../protocol/job-pattern.ts";
import { withNotice } from "../../protocol/result-limit.ts";
import { cutBeforeSecret, redact, type Secrets } from "../../protocol/secrets.ts";
import { TerminalText } from "../../system/text/terminal-text.ts";

const KEPT_CHARACTERS = 1_000_000;

/** The end of what a job has printed, as a terminal would show it and with no secret. Positions count from its start. */
export class JobOutput {
  readonly #secrets: () => Secrets;
  readonly #decoder = new StringDecoder();
  readonly #terminal = new TerminalText();
  #text = "";
  /** It may be the start of a secret. */
  #heldBack = "";
  #dropped = 0;
  #readTo = 0;
  #matchedTo = 0;

  constructor(secrets: () => Secrets) {
    this.#secrets = secrets;
  }

  /** Whether `trim` is due. It is apart, so that a pattern can be looked for first. */
  get isFull(): boolean {
    return this.#text.length > 2 * KEPT_CHARACTERS;
  }

  /** Returns the bytes as text. */
  append(bytes: Buffer): string {
    const text = this.#decoder.write(bytes);
    this.#add(this.#terminal.write(text));
    return text;
  }

  trim(): void {
    this.#dropped += this.#text.length - KEPT_CHARACTERS;
    this.#text = this.#text.slice(-KEPT_CHARACTERS);
  }

  /** Each match uses up the output before its end, so that the next wait is for the next time. */
  match(pattern: RegExp): boolean {
    const from = Math.max(this.#matchedTo, this.#dropped);
    const all = this.#text + redact(this.#heldBack + this.#terminal.unsettled, this.#secrets());
    const found = findIn(all.slice(from - this.#dropped), pattern);
    if (found) this.#matchedTo = from + found.index + found[0].length;
    return found !== null;
  }

  read({ onlyNew }: { onlyNew: boolean }): string {
    this.#add(this.#terminal.end());
    const text = this.#between(onlyNew ? this.#readTo : 0);
    if (onlyNew) this.#readTo = this.#dropped + this.#text.length;
    return text;
  }

  /** For when the job has ended: what has been read as new, and what has not. */
  finish(): { earlierOutput: string; output: string } {
    this.#add(this.#terminal.write(this.#decoder.end()) + this.#terminal.end());
    this.#text += this.#heldBack;
    return { earlierOutput: this.#between(0, this.#readTo), output: this.#between(this.#readTo) };
  }

  #add(settled: string): void {
    if (settled === "") return;
    const secrets = this.#secrets();
    const bytes = Buffer.from(` ${redact(this.#heldBack + settled, secrets)}`);
    const cut = cutBeforeSecret(bytes, bytes.length, secrets);
    this.#text += bytes.toString("utf8", 1, cut);
    this.#heldBack = bytes.toString("utf8", cut);
  }

  #between(from: number, to = Number.POSITIVE_INFINITY): string {
    const lost = Math.min(to, this.#dropped) - from;
    const text = this.#text.slice(Math.max(0, from - this.#dropped), Math.max(0, to - this.#dropped)).toWellFormed();
    // At the end, since that is the part of a long result that the model gets.
    const notice = `[The ${lost} characters before these are not kept anywhere, and a new wait cannot match them.]\n`;
    return lost > 0 ? withNotice(text, notice) : text;
  }
}
