import { StringDecoder } from "node:string_decoder";
import { endOf, fits, KeptOutput, MAX_BYTES, withNotice } from "../../../protocol/result-limit.ts";
import type { CallContext } from "../tool.ts";

/** A watcher sees the newest output, at a pace that a flood cannot raise. */
const STREAM_EVERY_MS = 100;
const STREAM_CHARACTERS = 8000;

type Audience = Pick<CallContext, "outputFolder" | "stream">;

/** What a command prints: its end in memory, and all of it in a file once that is more than a result holds. */
export class CommandOutput {
  readonly #call: Audience;
  readonly #decoder = new StringDecoder();
  #bytes = 0;
  #end = "";
  #unkept: Buffer[] = [];
  #kept?: KeptOutput;
  #unstreamed = 0;
  #pause?: NodeJS.Timeout;

  constructor(call: Audience) {
    this.#call = call;
  }

  append(bytes: Buffer): void {
    this.#bytes += bytes.length;
    this.#unkept.push(bytes);
    if (this.#bytes > MAX_BYTES) this.#keep();
    const text = this.#decoder.write(bytes);
    this.#end += text;
    if (this.#end.length > 4 * MAX_BYTES) this.#end = this.#end.slice(-2 * MAX_BYTES);
    this.#unstreamed += text.length;
    if (!this.#pause) this.#stream();
  }

  /** The text of the result, which ends with the reason if the command failed. */
  finish(failure: string | undefined): string {
    this.#stream();
    clearTimeout(this.#pause);
    const text = this.#end + this.#decoder.end();
    const ending = failure === undefined ? [] : [`[${failure}]`];
    const whole = ending.reduce(withNotice, text);
    if (fits(whole)) return whole || "[No output.]";
    const cut = `[Only the end of ${this.#bytes} bytes is shown. ${this.#keep().close()}]`;
    const notice = [cut, ...ending].join("\n");
    return withNotice(endOf(text, notice), notice);
  }

  #keep(): KeptOutput {
    this.#kept ??= new KeptOutput(this.#call.outputFolder);
    for (const bytes of this.#unkept.splice(0)) this.#kept.append(bytes);
    return this.#kept;
  }

  #stream(): void {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    if (this.#unstreamed === 0) return;
    this.#call.stream(this.#end.slice(-Math.min(this.#unstreamed, STREAM_CHARACTERS)).toWellFormed());
    this.#unstreamed = 0;
    this.#pause = setTimeout(() => this.#stream(), STREAM_EVERY_MS);
  }
}
