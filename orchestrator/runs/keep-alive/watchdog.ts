import { setTimeout as sleep } from "node:timers/promises";
import { type Cancellation, MAX_DEATHS, nextResumeOf } from "../../../state/keep-alive.ts";
import { RunReader } from "../../../state/reader.ts";
import type { RunState } from "../../../state/state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { takeOver } from "../../engine/take-over.ts";
import { type ServiceContext, withJournal } from "../context.ts";
import { accept } from "../detach.ts";
import { sendUnsentSpans } from "../export-spans.ts";
// Loaded now and not on first use: by the morning, an upgrade may have replaced the files.
import { recordWarning, withWriter } from "../offline.ts";
import { secretsFor } from "../secrets.ts";
import { Overtaken, type Resume, RunHeld } from "../start-request.ts";
import { type Exit, spawnSupervisor } from "./supervisor-process.ts";

const POLL_MS = 200;
/** After a supervisor that died before it had recorded its start. It doubles. */
const RESTART_MS = 500;

/** The whole life of the process that keeps one run alive. The reason of `stop` is the name of a signal. */
export async function runWatchdog(context: ServiceContext, stop: AbortSignal): Promise<void> {
  const first = await accept(async (request) => {
    const { started, exited } = spawnSupervisor({ ...request, watchdog: { pid: process.pid } }, context.env, stop);
    return { ...(await started), exited };
  });
  if (!first) return;
  const watchdog = new Watchdog(context, first.run, stop, await first.exited);
  await watchdog.leave(await watchdog.keepAlive());
  const warning = await sendUnsentSpans(context, first.run, stop);
  if (warning) await recordWarning(context, first.run, warning);
}

/** It holds no fact that matters: the journal says whether a resume is due, and the store who is to make it. */
class Watchdog {
  readonly #context: ServiceContext;
  readonly #id: string;
  readonly #stop: AbortSignal;
  /** Of its latest supervisor. */
  #exit: Exit;

  constructor(context: ServiceContext, id: string, stop: AbortSignal, exit: Exit) {
    this.#context = context;
    this.#id = id;
    this.#stop = stop;
    this.#exit = exit;
  }

  /** Resolves when it will resume the run no more: to the reason, if a resume was owed. */
  async keepAlive(): Promise<Cancellation | undefined> {
    let death = this.#exit.how;
    for (let failedStarts = 0; ; ) {
      const due = await withJournal(this.#context, this.#id, (journal) =>
        this.#untilDue(new RunReader(journal), death),
      );
      if (!due || !("kind" in due)) return due;
      const { started, exited } = spawnSupervisor(due, this.#context.env, this.#stop);
      const error = await started.then(
        () => undefined,
        (error: unknown) => error,
      );
      this.#exit = { ...this.#exit, ...(await exited) };
      if (!error) [failedStarts, death] = [0, this.#exit.how];
      else if (error instanceof Overtaken || error instanceof RunHeld) continue;
      else if (error instanceof UsageError)
        return { cause: "setup", message: `The run could not be resumed: ${messageOf(error)}` };
      else if (++failedStarts < MAX_DEATHS) await sleep(RESTART_MS * 2 ** (failedStarts - 1));
      else return { cause: "crash", message: `${MAX_DEATHS} supervisors in a row did not start: ${messageOf(error)}` };
    }
  }

  /** Records why, and ends what the last supervisor left running. Someone else may hold the run for a while. */
  async leave(cancellation: Cancellation | undefined): Promise<void> {
    const context = this.#context;
    while (await this.#isInCharge()) {
      const isDone = await withWriter(context, this.#id, async (writer) => {
        if (!(await this.#isInCharge())) return true;
        const { state } = writer;
        writer.secrets = await secretsFor(state, context.env);
        if (cancellation && nextResumeOf(state)) writer.record({ type: "resume.cancelled", ...cancellation });
        if (!state.ended) await takeOver(writer, context.env);
        return true;
      });
      if (isDone) return;
      await sleep(POLL_MS);
    }
  }

  async #untilDue(reader: RunReader, death: string): Promise<Resume | Cancellation | undefined> {
    for (; await this.#isInCharge(); ) {
      const { run } = reader.read();
      const next = nextResumeOf(run);
      const signal: string | undefined = this.#stop.reason ?? this.#exit.stopSignal;
      if (!next) return undefined;
      if (signal) return { cause: "signal", message: signal, signal };
      if ("cancel" in next) return next.cancel;
      const left = next.at - steadyNow(run.lastEventAt);
      if (left <= 0) return resumeOf(run, death);
      await sleep(Math.min(left, POLL_MS));
    }
    return undefined;
  }

  /** A person's resume brings a watchdog of its own, or none. */
  async #isInCharge(): Promise<boolean> {
    return (await this.#context.store.watchdogOf(this.#id)) === process.pid;
  }
}

function resumeOf({ id, started, keepAlive }: RunState, death: string): Resume {
  const hasDied = keepAlive?.waitsUntil === undefined;
  return {
    kind: "resume",
    run: id,
    flags: {},
    replaces: started.span,
    watchdog: { pid: process.pid, isAutomatic: true },
    warnings: hasDied ? [`The supervisor ${death}. The run is kept alive, so it was resumed.`] : [],
  };
}
