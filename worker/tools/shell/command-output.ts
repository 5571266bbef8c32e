import { StringDecoder } from "node:string_decoder";
import { endOf, fits, KeptOutput, MAX_BYTES, withNotice } from "../../../protocol/result-limit.ts";
import type { CallContext } from "../tool.ts";

/** More than a result holds, so that a character which was split at its start is never shown. */
const TAIL_BYTES = MAX_BYTES + 8;
const BUFFER_BYTES = 8 * MAX_BYTES;
/** A watcher sees the newest output, at a pace that a flood cannot raise. */
const STREAM_EVERY_MS = 100;
const STREAM_BYTES = 8000;

type Audience = Pick<CallContext, "outputFolder" | "stream">;

/** What a command prints: its end in one fixed buffer, and all of it in a file if it is more than a result holds. */
export class CommandOutput {
  readonly #call: Audience;
  readonly #buffer = Buffer.allocUnsafe(BUFFER_BYTES);
  readonly #streamDecoder = new StringDecoder();
  #filled = 0;
  #total = 0;
  #streamed = 0;
  #kept?: KeptOutput;
  #pause?: NodeJS.Timeout;

  constructor(call: Audience) {
    this.#call = call;
  }

  append(bytes: Buffer): void {
    for (let copied = 0; copied < bytes.length; ) {
      if (this.#filled === BUFFER_BYTES) this.#moveToFile(BUFFER_BYTES - TAIL_BYTES);
      const count = bytes.copy(this.#buffer, this.#filled, copied);
      this.#filled += count;
      copied += count;
    }
    this.#total += bytes.length;
    if (!this.#pause) this.#stream();
  }

  /** The text of the result, which ends with the reason if the command failed. */
  finish(failure: string | undefined): string {
    this.#stream();
    clearTimeout(this.#pause);
    const text = this.#last(TAIL_BYTES).toString();
    const ending = failure === undefined ? [] : [`[${failure}]`];
    const whole = ending.reduce(withNotice, text);
    if (fits(whole)) return whole || "[No output.]";
    const where = this.#moveToFile(this.#filled).close();
    const notice = [`[Only the end of ${this.#total} bytes is shown. ${where}]`, ...ending].join("\n");
    return withNotice(endOf(text, notice), notice);
  }

  #last(count: number): Buffer {
    return this.#buffer.subarray(Math.max(0, this.#filled - count), this.#filled);
  }

  #moveToFile(count: number): KeptOutput {
    this.#kept ??= new KeptOutput(this.#call.outputFolder);
    this.#kept.append(this.#buffer.subarray(0, count));
    this.#buffer.copyWithin(0, count, this.#filled);
    this.#filled -= count;
    return this.#kept;
  }

  #stream(): void {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    if (this.#streamed === this.#total) return;
    this.#call.stream(this.#streamDecoder.write(this.#last(Math.min(this.#total - this.#streamed, STREAM_BYTES))));
    this.#streamed = this.#total;
    this.#pause = setTimeout(() => this.#stream(), STREAM_EVERY_MS);
  }
}
