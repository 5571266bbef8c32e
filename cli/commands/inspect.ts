import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import { printProgress } from "../../dashboard/plain.ts";
import { describePause, plural } from "../../dashboard/text.ts";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { pauseOf } from "../../state/pause.ts";
import { RunReader } from "../../state/reader.ts";
import { UsageError } from "../../system/errors.ts";
import { exitAfter, STOP_SIGNALS } from "../exit.ts";
import { tellEnd } from "../output/digest.ts";
import { canDrawOn, ignoreReaderLeft, print, printJson, tell, write } from "../output/print.ts";
import { printResults } from "../output/results.ts";
import { describeRequest, exitStatusOf, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { withRun } from "../service.ts";

export function watch({ cwd, args: [run] }: Invocation) {
  return withRun(cwd, run, async (view) => {
    if (!canDrawOn(process.stdout)) {
      const readerLeft = new Promise((resolve) => process.stdout.once("error", resolve));
      return void (await Promise.race([printProgress(view, 0, process.stdout), readerLeft]));
    }
    const { showDashboard } = await import("../../dashboard/terminal/show.tsx");
    const quit = new AbortController();
    for (const signal of STOP_SIGNALS) process.on(signal, () => quit.abort(exitAfter(signal)));
    const onInterrupt = () => quit.abort(exitAfter("SIGINT"));
    await showDashboard(view, { out: process.stdout, mode: "watch", onInterrupt, signal: quit.signal });
    return quit.signal.reason as number | undefined;
  });
}

export function events({ cwd, args: [run], options }: Invocation<{ follow?: boolean }>) {
  return withRun(cwd, run, async (view) => {
    if (!options.follow) return printJson(view.read());
    for await (const events of view.follow()) await printJson(events);
  });
}

export function wait({ cwd, args: [reference], options: { json } }: Invocation<{ json?: boolean }>) {
  return withRun(cwd, reference, async (view, runs) => {
    const printed = printResults(view, { json, after: 0 }).catch(ignoreReaderLeft);
    let [told, toldPause] = [0, ""];
    // A silent wait for a run that waits for its person would never end.
    const reader = new RunReader(view);
    const stopped = reader.untilStopped(({ run, supervised }) => {
      if (!supervised) return;
      for (const request of run.pendingInputs.values()) if (request.seq > told) tell(describeRequest(request));
      told = run.seq;
      const pause = pauseOf(run);
      const news = pause ? describePause(run.id, pause) : "";
      if (news !== toldPause && !run.ended) tell(news || "Nothing is paused any more.");
      toldPause = news;
    });
    const [ended] = await Promise.all([stopped, printed]);
    await tellEnd(ended, runs.summarizeWork(reader.snapshot().run));
    return exitStatusOf(ended);
  });
}

export function report({ cwd, args: [run], options }: Invocation<{ output?: string; format?: string }>) {
  const format = options.format?.toLowerCase() ?? (/\.md$/i.test(options.output ?? "") ? "md" : "html");
  if (format !== "html" && format !== "md")
    throw new UsageError(`"${options.format}" is not a format of the report. Give --format html or --format md.`);
  if (format === "html" && options.output === undefined)
    throw new UsageError("The page needs -o FILE, or -o - for standard output. --format md prints a summary instead.");
  const { output = "-" } = options;
  return withRun(cwd, run, async (view, runs) => {
    const pieces = await (format === "md" ? summaryOf(view, runs) : pageOf(view));
    if (output === "-") {
      for (const piece of pieces) await write(piece);
      return;
    }
    const file = resolve(cwd, output);
    await writeFile(file, pieces).catch((error: NodeJS.ErrnoException) => {
      if (error.syscall !== "open") throw error;
      throw new UsageError(`Cannot write ${file} (${error.code}). Give -o a file in a folder that you can write to.`);
    });
    tell(`Wrote the report of run ${view.id} to ${file}`);
  });
}

const pageOf = async (view: RunView) => (await import("../../dashboard/report/page.ts")).renderReport(view);

async function summaryOf(view: RunView, runs: Runs): Promise<string[]> {
  const { renderSummary } = await import("../../dashboard/report/summary.ts");
  return [await renderSummary(view, { summarizeWork: (run) => runs.summarizeWork(run), verdictOf })];
}

export function trace({ cwd, args: [run] }: Invocation) {
  return withRun(cwd, run, async (view, runs) => {
    const { spans, traceId } = await runs.exportTrace(view);
    await print(`Exported ${plural(spans, "span")} of run ${view.id} as trace ${traceId}`);
    if (view.isSupervised()) tell("The run is still going, so its open spans were left out.");
  });
}
