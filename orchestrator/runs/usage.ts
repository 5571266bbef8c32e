import { fold } from "../../state/fold.ts";
import { RunReader } from "../../state/reader.ts";
import { isCrashEnd, NO_OUTPUT } from "../../state/snapshot.ts";
import { type AttemptShares, GROUPINGS, shareOut, UNNEEDED_EVENTS, type UsageQuery } from "../../state/usage-shares.ts";
import { tabulate, type UsageTable } from "../../state/usage-table.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { JournalView, StoredRun } from "../store/store.ts";
import { type ServiceContext, withJournal } from "./context.ts";

export interface UsageRequest {
  by: string;
  /** In epoch milliseconds. What was done before is left out. */
  since?: number;
}

/** A run that cannot be read is named in a warning, and adds nothing. */
export async function sumUsage(context: ServiceContext, runs: StoredRun[], request: UsageRequest): Promise<UsageTable> {
  const by = GROUPINGS.find((grouping) => grouping === request.by);
  if (!by) throw new UsageError(`--by takes one of ${GROUPINGS.join(", ")}, not "${request.by}".`);
  const query = { by, since: request.since ?? 0 };
  const attempts: AttemptShares[][] = [];
  for (const { id, pool } of runs) {
    try {
      const glanced = await pool?.glance();
      if (glanced && (!glanced.run.ended || glanced.run.lastEventAt < query.since)) continue;
      attempts.push(await withJournal(context, id, (journal) => readShares(journal, query)));
    } catch (error) {
      context.warn(`The totals leave out run ${id}. ${messageOf(error)}`);
    }
  }
  return tabulate(attempts.flat(), by);
}

function readShares(journal: JournalView, query: UsageQuery): AttemptShares[] {
  const own = [...journal.readRunEvents()];
  const run = fold(own);
  if (run.ended && run.lastEventAt < query.since) return [];
  // Where a start has no end of its own, only its agents' events tell for how long it ran.
  const isPlain = run.ended && !own.some((event) => event.type === "run.ended" && isCrashEnd(event));
  const snapshot = isPlain
    ? { run, supervised: false, now: run.lastEventAt, liveOutput: NO_OUTPUT }
    : new RunReader(journal).read();
  return shareOut(snapshot, journal.skim(UNNEEDED_EVENTS), query);
}
