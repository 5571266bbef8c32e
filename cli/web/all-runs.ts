import { earliest } from "../../dashboard/digest/some.ts";
import type { AllRunsScreen, Filter } from "../../dashboard/web/api.ts";
import { followAllRuns } from "../../orchestrator/runs/overview.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { hasTrouble, type RunRow } from "../../state/run-row.ts";
import { hasWords } from "../../system/text/has-words.ts";
import { ticks } from "./open-run.ts";

const MAX_ROWS = 200;

type Latest = () => { rows: RunRow[]; missing?: string };

/** Resolves to a function that gives the latest rows. */
export async function openAllRuns(runs: Runs, signal: AbortSignal): Promise<Latest> {
  const pool: { missing?: string } = {};
  const updates = followAllRuns(runs, { signal, onMissing: (missing) => Object.assign(pool, { missing }) });
  let rows: RunRow[] = (await updates.next()).value ?? [];
  let failure: unknown;
  void (async () => {
    for await (rows of updates);
  })().catch((error) => {
    failure = error;
  });
  return () => {
    if (failure) throw failure;
    return { rows, ...pool };
  };
}

export async function* followRows(latest: Latest, filter: Filter, signal: AbortSignal) {
  let rows: RunRow[] | undefined;
  for await (const _ of ticks(signal)) {
    const now = latest();
    if (rows === now.rows) continue;
    rows = now.rows;
    const shown = rows.filter((row) => matches(row, filter));
    yield {
      rows: earliest(shown, MAX_ROWS),
      stored: rows.length,
      needing: rows.filter(({ need }) => need).length,
      missing: now.missing,
    } satisfies AllRunsScreen;
  }
}

function matches(row: RunRow, { q, trouble }: Filter): boolean {
  const about = row.status === "unreadable" ? [] : [row.name, row.title, row.project, row.cause, row.pool?.machine];
  return (!trouble || hasTrouble(row)) && hasWords([row.run, row.status, ...about], q);
}
