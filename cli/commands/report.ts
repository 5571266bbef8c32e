import { writeFile } from "node:fs/promises";
import { resolve } from "node:path";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { UsageError } from "../../system/errors.ts";
import { tell, write } from "../output/print.ts";
import { verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { withRun } from "../service.ts";

export function report(invocation: Invocation<{ output?: string; format?: string }>) {
  const {
    cwd,
    args: [run],
    options,
  } = invocation;
  const format = options.format?.toLowerCase() ?? (/\.md$/i.test(options.output ?? "") ? "md" : "html");
  if (format !== "html" && format !== "md")
    throw new UsageError(`"${options.format}" is not a format of the report. Give --format html or --format md.`);
  if (format === "html" && options.output === undefined)
    throw new UsageError("The page needs -o FILE, or -o - for standard output. --format md prints a summary instead.");
  const { output = "-" } = options;
  return withRun(invocation, run, async (view, runs) => {
    const pieces = await (format === "md" ? summaryOf(view, runs) : pageOf(view, runs));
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

async function pageOf(view: RunView, runs: Runs): Promise<Iterable<string>> {
  const { renderReport } = await import("../../dashboard/report/page.tsx");
  return renderReport(view, {
    diff: (run, request) => runs.diff(run, request),
    findLeftOut: (run) => runs.findLeftOut(run),
    readKept: await runs.keptOutputs(view.id),
  });
}

async function summaryOf(view: RunView, runs: Runs): Promise<string[]> {
  const { renderSummary } = await import("../../dashboard/report/summary.ts");
  return [await renderSummary(view, { summarizeWork: (run) => runs.summarizeWork(run), verdictOf })];
}
