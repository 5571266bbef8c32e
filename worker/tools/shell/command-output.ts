import { StringDecoder } from "node:string_decoder";
import { KeptOutput } from "../../../protocol/kept-output.ts";
import { endOf, fits, MAX_BYTES, withNotice } from "../../../protocol/result-limit.ts";
import { redact } from "../../../protocol/secrets.ts";
import { TerminalText } from "../../../system/text/terminal-text.ts";
import type { CallContext } from "../tool.ts";

/** More than a result holds, so that a character or a key which was split at its start is never shown. */
const TAIL_CHARACTERS = MAX_BYTES + 4096;
const BUFFER_CHARACTERS = 4 * MAX_BYTES;
/** Output that has yet to pass a hook goes to no file, so this much of its end waits in memory. */
const MAX_HELD_CHARACTERS = 8_000_000;
/** A watcher sees the newest output, at a pace that a flood cannot raise. */
const STREAM_EVERY_MS = 100;
const STREAM_CHARACTERS = 8000;

const COVERED = "Some words were drawn over, as on a terminal. A pipe through `cat -v` shows them.";
const DROPPED = "The start of the output is not kept. For all of it, redirect it to a file.";

type Audience = Pick<CallContext, "outputFolder" | "secrets" | "isFiltered" | "stream">;

/** What a command prints, as a terminal would show it: its end in memory, and all of it in a file if that is needed. */
export class CommandOutput {
  readonly #call: Audience;
  readonly #decoder = new StringDecoder();
  readonly #terminal = new TerminalText();
  #buffer = "";
  #total = 0;
  #unstreamed = "";
  #kept?: KeptOutput;
  #isStartDropped = false;
  #pause?: NodeJS.Timeout;

  constructor(call: Audience) {
    this.#call = call;
  }

  append(bytes: Buffer): void {
    const output = this.#decoder.write(bytes);
    this.#buffer += this.#terminal.write(output);
    if (this.#call.isFiltered) this.#dropStart();
    else if (this.#buffer.length > BUFFER_CHARACTERS) this.#moveToFile(this.#buffer.length - TAIL_CHARACTERS);
    this.#total += bytes.length;
    this.#unstreamed = (this.#unstreamed + output.slice(-STREAM_CHARACTERS)).slice(-STREAM_CHARACTERS);
    if (!this.#pause) this.#stream();
  }

  /** The text of the result, which ends with the reason if the command failed. */
  finish(failure: string | undefined): string {
    this.#stream();
    clearTimeout(this.#pause);
    this.#buffer += this.#terminal.write(this.#decoder.end()) + this.#terminal.end();
    const text = redact(this.#buffer, this.#call.secrets);
    const ending = [this.#isStartDropped && DROPPED, this.#terminal.hasCoveredWords && COVERED, failure].flatMap(
      (note) => (note ? `[${note}]` : []),
    );
    const whole = ending.reduce(withNotice, text);
    if (this.#call.isFiltered || (!this.#kept && fits(whole))) return whole || "[No output.]";
    const where = this.#moveToFile(this.#buffer.length).close();
    const notice = [`[Only the end of ${this.#total} bytes is shown. ${where}]`, ...ending].join("\n");
    return withNotice(endOf(text, notice), notice);
  }

  #dropStart(): void {
    if (this.#buffer.length <= 2 * MAX_HELD_CHARACTERS) return;
    this.#buffer = this.#buffer.slice(-MAX_HELD_CHARACTERS).toWellFormed();
    this.#isStartDropped = true;
  }

  #moveToFile(count: number): KeptOutput {
    const cut = this.#buffer.slice(count, count + 2).isWellFormed() ? count : count + 1;
    this.#kept ??= new KeptOutput(this.#call);
    this.#kept.append(this.#buffer.slice(0, cut));
    this.#buffer = this.#buffer.slice(cut);
    return this.#kept;
  }

  #stream(): void {
    clearTimeout(this.#pause);
    this.#pause = undefined;
    if (this.#unstreamed === "") return;
    this.#call.stream(this.#unstreamed.toWellFormed());
    this.#unstreamed = "";
    this.#pause = setTimeout(() => this.#stream(), STREAM_EVERY_MS);
  }
}
