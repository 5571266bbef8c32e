import { Console } from "node:console";
import { setTimeout as sleep } from "node:timers/promises";
import { printProgress } from "../dashboard/plain.ts";
import type { SupervisedRun } from "../orchestrator/runs/run-view.ts";
import type { EventOf } from "../protocol/events.ts";
import { messageOf, StoreError } from "../system/errors.ts";
import { EXIT, exitAfter } from "./exit.ts";
import { tellEnd } from "./output/digest.ts";
import { canDrawOn, neverWaitForTerminal, ReaderLeft, tell, warn } from "./output/print.ts";
import { printResults } from "./output/results.ts";
import { exitStatusOf, verdictOf } from "./output/verdict.ts";
import { catchSignals } from "./signals.ts";

const RESTORE_TERMINAL_MS = 500;

/**
 * Starts a run and presents it until it ends: results on standard output, progress on standard error, and a last
 * line that says how it ended. Resolves to the exit status. `interactive` says whether a person can answer requests.
 */
export async function foreground(
  start: (interactive: boolean, interrupted: AbortSignal) => Promise<SupervisedRun>,
  { json = false }: { json?: boolean },
): Promise<number> {
  // What a workflow logs comes through `console`, and is no part of the results.
  Object.assign(console, new Console(process.stderr));
  neverWaitForTerminal();
  const hasDashboard = canDrawOn(process.stderr) && !(json && process.stdout.isTTY);
  const closeDashboard = new AbortController();
  let progress: Promise<void> | undefined;
  let run: SupervisedRun | undefined;
  let lastLine: string | undefined;

  const beforeExit = async () => {
    closeDashboard.abort();
    if (hasDashboard) await Promise.race([progress, sleep(RESTORE_TERMINAL_MS)]);
    if (run) tell(lastLine ?? describeLeaving(run));
  };
  const signals = catchSignals(beforeExit);
  const interrupted = new AbortController();
  void signals.received.then((signal) => signal === "SIGHUP" || interrupted.abort(signal));
  try {
    run = await start(hasDashboard, interrupted.signal);
  } catch (error) {
    if (!signals.first || error !== signals.first) throw error;
    tell("The run was not sent.");
    return exitAfter(signals.first);
  }
  const { view, after, outcome, suspend } = run;
  // A pool's run is to outlive its terminal.
  const leave = () => beforeExit().then(() => process.exit(exitAfter("SIGHUP")));
  signals.suspend({ outcome, suspend: (why) => (view.pool && why.signal === "SIGHUP" ? leave() : suspend(why)) });

  progress = (
    hasDashboard ? dashboard(run, signals.interrupt, closeDashboard.signal) : printProgress(view, after, process.stderr)
  ).catch((error) => warn(`Progress cannot be shown (${messageOf(error)}). The run goes on.`));
  // What is printed to the dashboard's terminal while it is open would vanish with it.
  const isHeld = hasDashboard && process.stdout.isTTY;
  const printed = (isHeld ? progress : Promise.resolve())
    .then(() => printResults(view, { json, after }))
    .then(() => true, isNoLoss);

  let status: number;
  let ended: EventOf<"run.ended"> | undefined;
  try {
    ended = await outcome;
    [status, lastLine] = [exitStatusOf(ended), verdictOf(ended)];
  } catch (error) {
    closeDashboard.abort();
    if (!(error instanceof StoreError)) throw await progress.then(() => error);
    status = EXIT.suspended;
    lastLine = `Run ${view.id} is suspended. ${error.message}. Once it can be written again: brood resume ${view.id}`;
  }

  const [isPrinted, warning] = await Promise.all([printed, run.exported, progress]);
  if (warning) warn(warning);
  // After the dashboard has closed, in which the person may have merged or undone.
  if (ended) await tellEnd(ended, run.summarizeWork());
  else tell(lastLine);
  return isPrinted ? status : status || EXIT.failed;
}

function describeLeaving({ id, view, isSuspending }: SupervisedRun): string {
  if (!view.pool) return `Run ${id} was stopped at once. To go on: brood resume ${id}`;
  return isSuspending()
    ? `Run ${id} may not have stopped yet. To make sure of that: brood suspend ${id}`
    : `Run ${id} goes on in the pool. Look in with: brood watch ${id}`;
}

async function dashboard({ view }: SupervisedRun, onInterrupt: () => void, signal: AbortSignal): Promise<void> {
  const { showDashboard } = await import("../dashboard/terminal/show.tsx");
  await showDashboard(view, { out: process.stderr, mode: "run", onInterrupt, signal });
}

/** A reader that left wanted no more. Any other failure to print, such as a full disk, must not pass for success. */
function isNoLoss(error: unknown): boolean {
  if (error instanceof ReaderLeft) return true;
  tell(`brood: ${messageOf(error)}. The run goes on, and brood wait prints its results again.`);
  return false;
}
