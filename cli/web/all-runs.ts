import { earliest } from "../../dashboard/digest/some.ts";
import type { AllRunsScreen, Filter } from "../../dashboard/web/api.ts";
import { followAllRuns } from "../../orchestrator/runs/overview.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { hasTrouble, type RunRow } from "../../state/run-row.ts";
import { hasWords } from "../../system/text/has-words.ts";
import { ticks } from "./open-run.ts";

const MAX_ROWS = 200;

/** Resolves to a function that gives the latest rows. */
export async function openAllRuns(runs: Runs, signal: AbortSignal): Promise<() => RunRow[]> {
  const updates = followAllRuns(runs, { signal });
  let rows: RunRow[] = (await updates.next()).value ?? [];
  let failure: unknown;
  void (async () => {
    for await (rows of updates);
  })().catch((error) => {
    failure = error;
  });
  return () => {
    if (failure) throw failure;
    return rows;
  };
}

export async function* followRows(latest: () => RunRow[], filter: Filter, signal: AbortSignal) {
  let rows: RunRow[] | undefined;
  for await (const _ of ticks(signal)) {
    if (rows === latest()) continue;
    rows = latest();
    const shown = rows.filter((row) => matches(row, filter));
    yield {
      rows: earliest(shown, MAX_ROWS),
      stored: rows.length,
      needing: rows.filter(({ need }) => need).length,
    } satisfies AllRunsScreen;
  }
}

function matches(row: RunRow, { q, trouble }: Filter): boolean {
  const about = row.status === "unreadable" ? [] : [row.name, row.title, row.project, row.cause];
  return (!trouble || hasTrouble(row)) && hasWords([row.run, row.status, ...about], q);
}
