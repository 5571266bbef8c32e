import { setTimeout as sleep } from "node:timers/promises";
import { Child } from "../../../../system/child.ts";
import { isRecord } from "../../../../system/is-record.ts";
import { readLines } from "../../../../system/rpc.ts";
import { clipLine } from "../../../../system/text/clip.ts";
import { parseJson } from "../../../../system/text/parse-json.ts";

/** A banner or a stray log line is passed over. This many in a row are another language. */
const MAX_NOISY_LINES = 100;
/** How long its last words may take to arrive. Its own children can hold the pipe open for ever. */
const LAST_WORDS_MS = 200;

/** Another program, which reads and writes one JSON object a line. */
export class JsonlProcess {
  /** Resolves when it will say no more. */
  readonly closed: Promise<void>;
  /** The latest line that was no JSON object. */
  noise?: string;
  isClosed = false;
  readonly #name: string;
  readonly #child: Child;
  #noisyLines = 0;

  constructor(run: string, command: string[], where: { cwd: string; env: NodeJS.ProcessEnv }) {
    this.#name = command[0] ?? "";
    this.#child = new Child(run, command, { ...where, stdio: ["pipe", "pipe", "pipe"] });
    const { stdin, stdout } = this.#child.process;
    for (const stream of [stdin, stdout]) stream?.on("error", () => {}); // `closed` tells of it.
    const silent = new Promise<void>((resolve) => stdout?.on("close", resolve));
    this.closed = Promise.race([silent, this.#child.exited.then(() => sleep(LAST_WORDS_MS))]).then(() => {
      this.isClosed = true;
    });
  }

  get pid(): number {
    return this.#child.pid;
  }

  get wasKilled(): boolean {
    return this.#child.wasKilled;
  }

  get isBabbling(): boolean {
    return this.#noisyLines > MAX_NOISY_LINES;
  }

  listen(onMessage: (message: object) => void): void {
    const { stdout } = this.#child.process;
    if (!stdout) return;
    readLines(stdout, (line) => {
      const message = objectIn(line);
      this.#noisyLines = message ? 0 : this.#noisyLines + 1;
      if (message) onMessage(message);
      else if (line.trim()) this.noise = clipLine(line, 200);
      if (this.isBabbling) throw new Error("noise");
    });
  }

  send(message: object): void {
    const { stdin } = this.#child.process;
    if (stdin?.writable) stdin.write(`${JSON.stringify(message)}\n`);
  }

  /** `what` has gone wrong, or else how it ended; then the end of its standard error. */
  async describeExit(what?: string): Promise<string> {
    const ending = await this.#child.howItEnded();
    const noise = this.noise ? `. It wrote "${this.noise}", which is no part of its protocol` : "";
    return [`The program ${this.#name} ${what ?? ending}${noise}`, this.#child.lastWords].filter(Boolean).join(":\n");
  }

  /** Closes its input, which asks it to put its things away, and ends all that is left of it after `graceMs`. */
  async end(graceMs: number): Promise<void> {
    this.#child.process.stdin?.end();
    await Promise.race([this.#child.exited, sleep(graceMs, undefined, { ref: false })]);
    await this.#child.end();
  }
}

function objectIn(line: string): object | undefined {
  const value = parseJson(line);
  return isRecord(value) ? value : undefined;
}
