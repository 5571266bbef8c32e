import { type ChildProcess, type SpawnOptions, spawn } from "node:child_process";
import { addAbortListener, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { describeExitStatus } from "../../../system/child.ts";
import { UsageError } from "../../../system/errors.ts";
import { signal } from "../../../system/processes.ts";

const READY_MS = 60_000;
const STOP_MS = 15_000;
const OUTPUT_CHARACTERS = 1500;

/**
 * Becomes the program, and leaves a shell in its process group that waits for Brood's end of standard input to close,
 * however that comes about. The shell then interrupts the group, and after ten seconds kills it. Brood's own guard finds
 * processes by their environment, which is closed to it once they are another user's.
 */
const TETHER = `exec 9<&0 </dev/null
( ( trap '' INT; read -r _ <&9; kill -s INT 0
    for _ in 1 2 3 4 5 6 7 8 9 10; do sleep 1; kill -0 $$ || break; done; kill -s KILL 0 ) >/dev/null 2>&1 & )
exec "$@" 9<&-`;

export type ServerOptions = Pick<SpawnOptions, "cwd" | "env" | "uid" | "gid"> & {
  /** It becomes the program's descriptor 3. */
  descriptor?: number;
};

/** A program that does not outlive this process. */
export class Server {
  /** Resolves to what to say of its end. */
  readonly ended: Promise<string>;
  readonly #name: string;
  readonly #child: ChildProcess;
  #output = "";

  constructor(name: string, command: string[], { descriptor, ...options }: ServerOptions) {
    this.#name = name;
    this.#child = spawn("/bin/sh", ["-c", TETHER, name, ...command], {
      ...options,
      detached: true,
      stdio: ["pipe", "pipe", "pipe", descriptor ?? "ignore"],
    });
    const { stdin, stdout, stderr, pid } = this.#child;
    stdin?.on("error", () => {});
    for (const stream of [stdout, stderr]) {
      stream?.setEncoding("utf8").on("data", (text) => {
        this.#child.emit("output", this.#output + text);
        this.#output = (this.#output + text).slice(-OUTPUT_CHARACTERS);
      });
    }
    const closed = once(this.#child, "close").catch(() => {});
    this.ended = once(this.#child, "exit").then(
      async ([status, killedBy]) => {
        // The waiting shell keeps the group's id from being used again.
        if (pid) signal(-pid, "SIGKILL");
        // PostgreSQL's other processes have its output open, and exit once they see that it has gone.
        await Promise.race([closed, sleep(STOP_MS, undefined, { ref: false })]);
        return this.#describe(describeExitStatus(status, killedBy));
      },
      (error) => this.#describe(`could not be started (${error.message})`),
    );
  }

  get hasSucceeded(): boolean {
    return this.#child.exitCode === 0;
  }

  /** To ask its port would not show whose server answers. Also resolves when `stop` aborts. */
  async untilPrinted(pattern: RegExp, stop: AbortSignal): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<string | undefined>();
    const look = (output: string) => pattern.test(output) && resolve(undefined);
    this.#child.on("output", look);
    using _ = addAbortListener(stop, () => resolve(undefined));
    const late = sleep(READY_MS, undefined, { ref: false }).then(() => this.#describe("was not ready in a minute"));
    const failure = await Promise.race([promise, this.ended, late]);
    this.#child.off("output", look);
    if (failure) throw new UsageError(failure);
  }

  async stop(): Promise<void> {
    this.#child.stdin?.destroy();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), STOP_MS);
    await this.ended;
    clearTimeout(timer);
  }

  #describe(what: string): string {
    const said = this.#output.trim().toWellFormed();
    return `${this.#name} ${what}.${said && ` Its last output:\n${said}`}`;
  }
}
