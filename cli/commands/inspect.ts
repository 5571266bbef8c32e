import { printProgress } from "../../dashboard/plain.ts";
import { describeQueue } from "../../dashboard/pool.ts";
import { describePause, plural } from "../../dashboard/text.ts";
import { pauseOf } from "../../state/pause.ts";
import { PoolNews } from "../../state/pool-news.ts";
import { RunReader } from "../../state/reader.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { UsageError } from "../../system/errors.ts";
import { exitAfter } from "../exit.ts";
import { tellEnd } from "../output/digest.ts";
import { canDrawOn, ignoreReaderLeft, print, printJson, tell, warn } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { describeComingResume, describeRequest, exitStatusOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { withRun } from "../service.ts";
import { quitOnSignals } from "../signals.ts";

export async function watch(invocation: Invocation<{ all?: boolean }>) {
  const {
    args: [run],
    options,
  } = invocation;
  if (options.all && run !== undefined) throw new UsageError("--all does not go with a RUN. Leave one of them out.");
  if (options.all) return (await import("./watch-all.ts")).watchAll(invocation);
  return withRun(invocation, run, async (view) => {
    if (!canDrawOn(process.stdout)) {
      const readerLeft = new Promise((resolve) => process.stdout.once("error", resolve));
      return void (await Promise.race([printProgress(view, 0, process.stdout), readerLeft]));
    }
    const { showDashboard } = await import("../../dashboard/terminal/show.tsx");
    const quit = quitOnSignals();
    const onInterrupt = () => quit.abort(exitAfter("SIGINT"));
    await showDashboard(view, { out: process.stdout, mode: "watch", onInterrupt, signal: quit.signal });
    return quit.signal.reason as number | undefined;
  });
}

export function events(invocation: Invocation<{ follow?: boolean }>) {
  const {
    args: [run],
    options,
  } = invocation;
  return withRun(invocation, run, async (view) => {
    const news = new PoolNews();
    for await (const events of options.follow ? view.follow() : [view.read()]) {
      await printJson(events);
      for (const line of news.take(view.id, view.pool?.())) tell(line);
    }
  });
}

export function wait(invocation: Invocation<{ json?: boolean }>) {
  const {
    args: [reference],
    options: { json },
  } = invocation;
  return withRun(invocation, reference, async (view, runs) => {
    const printed = printResults(view, { json, after: 0 }).catch(ignoreReaderLeft);
    let [told, toldPause] = [0, ""];
    // A silent wait for a run that waits for its person would never end.
    const reader = new RunReader(view);
    const poolNews = new PoolNews();
    const stopped = reader.untilStopped((snapshot) => {
      const { run, supervised, hasWatchdog } = snapshot;
      if (!supervised && !hasWatchdog) return;
      for (const line of poolNews.take(run.id, snapshot.pool)) tell(line);
      const resume = run.ended && run.ended.seq > told && describeComingResume(summarizeRun(snapshot));
      if (resume) tell(resume);
      for (const request of run.pendingInputs.values()) if (request.seq > told) tell(describeRequest(request));
      told = run.seq;
      const pause = pauseOf(run);
      const news = pause ? describePause(run.id, pause) : "";
      if (news !== toldPause && !run.ended) tell(news || "Nothing is paused any more.");
      toldPause = news;
    });
    const [ended] = await Promise.all([stopped, printed]);
    for (const message of await runs.undelivered(view.id)) warn(message);
    await tellEnd(ended, runs.summarizeWork(reader.snapshot().run));
    return exitStatusOf(ended);
  });
}

export function trace(invocation: Invocation) {
  const [run] = invocation.args;
  return withRun(invocation, run, async (view, runs) => {
    const pool = view.pool?.();
    const [first] = view.read();
    if (!first) throw new UsageError(`Run ${view.id} has not begun, and so has no trace. ${describeQueue(pool)}`);
    const { spans, traceId } = await runs.exportTrace(view);
    await print(`Exported ${plural(spans, "span")} of run ${view.id} as trace ${traceId}`);
    if (view.isSupervised() || pool?.isDue) tell("The run is still going, so its open spans were left out.");
  });
}
