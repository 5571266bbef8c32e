import { StringDecoder } from "node:string_decoder";
import { cutBeforeSecret, redact, type Secrets } from "../../protocol/secrets.ts";
import { TerminalText } from "../../system/text/terminal-text.ts";
import { timeBox } from "../../system/time-box.ts";

const KEPT_CHARACTERS = 1_000_000;
const MAX_MATCH_MS = 1000;
const TOO_SLOW = "`until` takes too long to match. Leave out a repeat inside a repeat.";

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
    const found = timeBox(MAX_MATCH_MS, () => pattern.exec(all.slice(from - this.#dropped)), TOO_SLOW);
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
    return lost > 0 ? `[${lost} earlier characters are no longer kept.]\n${text}` : text;
  }
}
