import { describeWait } from "../../dashboard/keep-alive.ts";
import { describeNeed, describeRow, nameRow } from "../../dashboard/need.ts";
import { describePlace } from "../../dashboard/pool.ts";
import { oneLine, plural } from "../../dashboard/text.ts";
import { followAllRuns } from "../../orchestrator/runs/overview.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { isGoing, type RunRow } from "../../state/run-row.ts";
import { canDrawOn, print, tell } from "../output/print.ts";
import { NO_RUNS } from "../output/verdict.ts";
import { openService, type Where } from "../service.ts";
import { quitOnSignals } from "../signals.ts";

const MAX_OTHERS = 10;

export async function watchAll(where: Where): Promise<number | undefined> {
  const runs = openService(where);
  if (!canDrawOn(process.stdout)) return void (await printChanges(runs));
  const [{ showOverview }, { showDashboard }] = await Promise.all([
    import("../../dashboard/terminal/overview/show.ts"),
    import("../../dashboard/terminal/show.tsx"),
  ]);
  const quit = quitOnSignals();
  const common = { out: process.stdout, signal: quit.signal };
  await showOverview({
    ...common,
    follow: (signal, onMissing) => followAllRuns(runs, { signal, onMissing }),
    open: (id) =>
      runs.withView(id, (view) =>
        showDashboard(view, { ...common, mode: "watch", isInOverview: true, onInterrupt: () => quit.abort(0) }),
      ),
  });
  return quit.signal.reason;
}

/** A line for each run that matters now, and then one for each change, until no run is live. */
async function printChanges(runs: Runs): Promise<void> {
  let told: Map<string, string> | undefined;
  let isMissing = false;
  const onMissing = (sentence?: string) => {
    isMissing = sentence !== undefined;
    tell(sentence ? `warning: ${sentence}` : "The pool can be reached again.");
  };
  for await (const rows of followAllRuns(runs, { onMissing })) {
    if (!told && rows.length === 0 && !isMissing) return print(NO_RUNS);
    const firstCount = rows.filter((row) => row.need || isGoing(row)).length + MAX_OTHERS;
    // Without a clock, or a countdown would make every look a change.
    const changed = told ? rows.filter((row) => told?.get(row.run) !== lineOf(row, 0)) : rows.slice(0, firstCount);
    for (const row of changed) await print(lineOf(row, Date.now()));
    if (!told && rows.length > firstCount)
      await print(`${plural(rows.length - firstCount, "older run")} left out: brood ls lists all.`);
    told = new Map(rows.map((row) => [row.run, lineOf(row, 0)]));
    if (!rows.some(isGoing)) return;
  }
}

function lineOf(row: RunRow, now: number): string {
  const start = `${row.run}  ${describeRow(row).padEnd(10)}`;
  if (row.status === "unreadable") return `${start}  ${row.error}`;
  const notes = [
    describeNeed(row) ?? oneLine(row.message ?? ""),
    describeWait(row, now),
    describePlace(row.pool),
    row.undelivered,
  ];
  return `${start}  ${[nameRow(row), ...notes].filter(Boolean).join(" | ")}`;
}
