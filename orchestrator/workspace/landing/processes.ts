import { addAbortListener, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import ms from "ms";
import { redact, type Secrets } from "../../../protocol/secrets.ts";
import { Child, startGuard } from "../../../system/child.ts";
import { Countdown } from "../../../system/countdown.ts";
import { endProcesses, marksOf, markVariable } from "../../../system/processes.ts";
import { asShown } from "../../../system/text/terminal-text.ts";

const KEPT_CHARACTERS = 64 * 1024;
const SHOWN_CHARACTERS = 2000;
const SHOWN_LINES = 20;
/** For the last of its output, which a daemon that it started may hold open. */
const LINGER_MS = 200;

interface ProcessOptions {
  /** What they are marked with. Not a run's id: whoever takes the run over ends all that carries that. */
  mark: string;
  env: NodeJS.ProcessEnv;
  timeoutMs: number;
  secrets: Secrets;
  signal: AbortSignal;
}

interface Failed {
  /** How it ended, in words. */
  how: string;
  output: string;
}

/** Runs the person's commands, and sees that none of their processes outlives this one, even after `kill -9`. */
export class Processes {
  readonly #options: ProcessOptions;
  #guard?: Child;

  constructor(options: ProcessOptions) {
    this.#options = options;
  }

  /** Resolves to nothing if the command exits 0. */
  async run(command: string[], cwd: string, variables: NodeJS.ProcessEnv): Promise<Failed | undefined> {
    const { mark, env, timeoutMs, secrets, signal } = this.#options;
    signal.throwIfAborted();
    this.#guard ??= startGuard(mark, markVariable(mark), env);
    const child = new Child(mark, command, {
      cwd,
      env: { ...env, PWD: cwd, ...variables },
      stdio: ["ignore", "pipe", "pipe"],
    });
    let output = "";
    for (const stream of [child.process.stdout, child.process.stderr])
      stream?.setEncoding("utf8").on("data", (text) => {
        output = (output + text).slice(-KEPT_CHARACTERS);
      });
    const closed = once(child.process, "close").catch(() => {});
    const stopped = Promise.withResolvers<string>();
    const clock = new Countdown(timeoutMs, () => stopped.resolve(`did not finish in ${ms(timeoutMs)}`));
    using _ = addAbortListener(signal, () => stopped.resolve("was stopped"));
    const how = await Promise.race([child.exited, stopped.promise]);
    const hasPassed = child.process.exitCode === 0;
    clock.stop();
    if (!hasPassed) await Promise.race([closed, sleep(LINGER_MS)]);
    await child.end();
    signal.throwIfAborted();
    if (hasPassed) return undefined;
    const shown = redact(asShown(redact(output, secrets)), secrets).trimEnd();
    return { how, output: shown.slice(-SHOWN_CHARACTERS).toWellFormed().split("\n").slice(-SHOWN_LINES).join("\n") };
  }

  /** Also ends what an earlier holder of the mark has left. */
  async endAll(): Promise<void> {
    await endProcesses({ ...marksOf(this.#options.mark), known: [] });
    await this.#guard?.kill();
    this.#guard = undefined;
  }
}
