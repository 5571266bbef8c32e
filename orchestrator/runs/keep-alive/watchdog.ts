import { setTimeout as sleep } from "node:timers/promises";
import { type Cancellation, describeLostWatchdog, MAX_DEATHS, nextResumeOf } from "../../../state/keep-alive.ts";
import { RunReader } from "../../../state/reader.ts";
import type { RunState } from "../../../state/state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { takeOver } from "../../engine/take-over.ts";
import { type ServiceContext, withJournal } from "../context.ts";
import { accept } from "../detach.ts";
import { sendUnsentSpans } from "../export-spans.ts";
// Loaded now and not on first use: by the morning, an upgrade may have replaced the files.
import { commandOffline, recordWarning, withWriter } from "../offline.ts";
import { secretsFor } from "../secrets.ts";
import { Overtaken, type Resume, RunHeld } from "../start-request.ts";
import { type Exit, spawnSupervisor } from "./supervisor-process.ts";

const POLL_MS = 200;
/** After a supervisor that died before it had recorded its start. It doubles. */
const RESTART_MS = 500;
/** A full disk may have room again soon. */
const LAST_WORDS = { forMs: 10 * 60_000, everyMs: 2000 };

/** The whole life of the process that keeps one run alive. The reason of `stop` is the name of a signal. */
export async function runWatchdog(context: ServiceContext, stop: AbortSignal): Promise<void> {
  const first = await accept(async (request) => {
    const { started, exited } = spawnSupervisor({ ...request, watchdog: { pid: process.pid } }, context, stop);
    return { ...(await started), exited };
  });
  if (!first) return;
  const watchdog = new Watchdog(context, first.run, stop, await first.exited);
  try {
    await watchdog.release(await watchdog.keepAlive());
  } catch (error) {
    await watchdog.fail(error);
  }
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
      const { started, exited } = spawnSupervisor(due, this.#context, this.#stop);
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
  async release(cancellation: Cancellation | undefined): Promise<void> {
    const context = this.#context;
    while (await this.#isInCharge()) {
      const isDone = await withWriter(context, this.#id, async (writer) => {
        if (!(await this.#isInCharge())) return true;
        const { state } = writer;
        writer.secrets = await secretsFor(context, state);
        if (cancellation && nextResumeOf(state)) writer.record({ type: "resume.cancelled", ...cancellation });
        if (!state.ended) await takeOver(writer, context.env);
        return true;
      });
      if (isDone) return;
      await sleep(POLL_MS);
    }
  }

  /** It steps down first, so that no one waits for a resume. The run stays owed one, which `resume --all` makes. */
  async fail(error: unknown): Promise<void> {
    const [context, id] = [this.#context, this.#id];
    const message = describeLostWatchdog(`failed (${messageOf(error)})`);
    if (!(await this.#isInCharge())) return;
    await context.store.setWatchdog(id, undefined).catch(() => {});
    for (const deadline = performance.now() + LAST_WORDS.forMs; performance.now() < deadline; ) {
      if (this.#stop.aborted || !(await context.store.list()).some((run) => run.id === id)) return;
      try {
        return await recordWarning(context, id, message);
      } catch {
        await sleep(LAST_WORDS.everyMs);
      }
    }
  }

  async #untilDue(reader: RunReader, death: string): Promise<Resume | Cancellation | undefined> {
    for (; await this.#isInCharge(); ) {
      const { run } = reader.read();
      const next = nextResumeOf(run);
      const signal: string | undefined = this.#stop.reason ?? this.#exit.stopSignal;
      if (await this.#carryOutStop()) continue;
      if (!next) return undefined;
      if (signal) return { cause: "signal", message: signal, signal };
      if ("cancel" in next) return next.cancel;
      const left = next.at - steadyNow(run.lastEventAt);
      if (left <= 0) return resumeOf(run, death);
      await sleep(Math.min(left, POLL_MS));
    }
    return undefined;
  }

  /** A person's, which the supervisor did not take. Resolves to whether there was one. */
  async #carryOutStop(): Promise<boolean> {
    const [context, id] = [this.#context, this.#id];
    const action = await context.store.stopOf(id);
    if (!action) return false;
    const isDone = await commandOffline(context, id, { action }).catch((error) => {
      if (error instanceof UsageError) return true; // The person's own command was first.
      throw error;
    });
    await (isDone ? context.store.dropStop(id, action) : sleep(POLL_MS));
    return true;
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
