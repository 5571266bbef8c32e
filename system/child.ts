import { type ChildProcess, type IOType, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { withoutEditors } from "./editors.ts";
import { endProcesses, identify, type KnownProcess, marksOf, markVariable, type Ownership } from "./processes.ts";

const STDERR_CHARACTERS = 2000;
const EXIT_WAIT_MS = 1000;

/** A process of a run, such as a worker of any runtime, and everything that it starts. */
export class Child {
  readonly process: ChildProcess;
  /** Resolves to how it ended, in words. */
  readonly exited: Promise<string>;
  readonly #marks: Omit<Ownership, "known">;
  readonly #self: KnownProcess[];
  #commands: KnownProcess[] = [];
  #stderr = "";

  /** The third of `stdio` is standard error, and must be a pipe. */
  constructor(
    run: string,
    [program = "", ...args]: string[],
    options: { cwd?: string; env: NodeJS.ProcessEnv; stdio: IOType[] },
  ) {
    const name = randomBytes(4).toString("hex");
    this.#marks = marksOf(run, name);
    // Detached, it leads a group of its own: Ctrl-C at the terminal reaches only the supervisor, which decides.
    this.process = spawn(program, args, {
      ...options,
      env: { ...withoutEditors(options.env), [markVariable(run)]: name },
      detached: true,
    });
    const self = this.process.pid && identify(this.process.pid);
    this.#self = self ? [self] : [];
    this.process.stderr?.setEncoding("utf8").on("data", (text) => {
      this.#stderr = (this.#stderr + text).slice(-STDERR_CHARACTERS);
    });
    this.exited = new Promise((resolve) => {
      this.process.on("error", (error) => resolve(`could not be started (${error.message})`));
      this.process.on("exit", (code, signal) => resolve(describeExitStatus(code, signal)));
    });
  }

  get pid(): number {
    return this.process.pid ?? 0;
  }

  /** The end of its standard error. */
  get lastWords(): string {
    return this.#stderr.trim().toWellFormed();
  }

  /** A shell that it was started through reports a signal as a status above 128. */
  get wasKilled(): boolean {
    return this.process.signalCode !== null || (this.process.exitCode ?? 0) > 128;
  }

  /** For a process that has stopped talking, in words. */
  howItEnded(): Promise<string> {
    return Promise.race([this.exited, sleep(EXIT_WAIT_MS, "closed its channel", { ref: false })]);
  }

  /** The same as a sentence, with the last of its standard error. */
  async describeExit(name = "The worker"): Promise<string> {
    return [`${name} ${await this.howItEnded()}`, this.lastWords].filter(Boolean).join(":\n");
  }

  own(command: KnownProcess): void {
    this.#commands.push(command);
  }

  /** Readies the process for another agent: ends what its commands have left running, and forgets what it printed. */
  async clear(): Promise<void> {
    if (this.#commands.length > 0) await endProcesses({ ...this.#marks, known: this.#commands, spare: this.pid });
    this.#commands = [];
    this.#stderr = "";
  }

  async end(): Promise<void> {
    try {
      await endProcesses({ ...this.#marks, known: [...this.#self, ...this.#commands] });
      await Promise.race([this.exited, sleep(EXIT_WAIT_MS, undefined, { ref: false })]);
    } finally {
      await this.kill();
    }
  }

  /** Enough for a process that is known to have nothing running, and nothing to put away. */
  async kill(): Promise<void> {
    this.process.kill("SIGKILL");
    await Promise.race([this.exited, sleep(EXIT_WAIT_MS, undefined, { ref: false })]);
    for (const stream of this.process.stdio) stream?.destroy();
  }
}

/** The rest of a sentence about a process, from the arguments of its `exit` event. */
export const describeExitStatus = (status: number | null, signal: string | null) =>
  signal ? `was killed by ${signal}` : `exited with status ${status}`;

/** Starts the process that ends all with the variable `mark` in its environment, should the supervisor die. */
export function startGuard(run: string, mark: string, env: NodeJS.ProcessEnv): Child {
  return new Child(run, [...nodeCommand("guard.js"), `${mark}=`], { env, stdio: ["pipe", "ignore", "pipe"] });
}

/** For one of the bundle's entry points. */
export const nodeCommand = (script: string) => [process.execPath, fileURLToPath(new URL(script, import.meta.url))];
