import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { compareRows, type RunRow } from "../../state/run-row.ts";
import type { Runs } from "./runs.ts";
import { TrackedRun } from "./tracked-run.ts";

const TICK_MS = 200;
/** On every so many ticks the store is listed, and stopped runs are checked for a write. */
const LIST_TICKS = 5;
/** Runs that finished a while ago seldom change, and may be thousands. So many are checked each time, in turns. */
const MAX_DORMANT_CHECKS = 250;
const DORMANT_MS = 10 * 60_000;
const BUSY_MS = 20;

/**
 * Every stored run, in the order of `compareRows`: at once, and then whenever a row has changed, come or gone. It ends
 * when `signal` aborts.
 */
export async function* followAllRuns(runs: Runs, { signal }: { signal?: AbortSignal } = {}): AsyncGenerator<RunRow[]> {
  const tracked = new Map<string, TrackedRun>();
  try {
    for (let tick = 0; !signal?.aborted; tick++) {
      const isListing = tick % LIST_TICKS === 0;
      let hasChanged = (isListing && (await track(runs, tracked))) || tick === 0;
      const all = [...tracked.values()];
      let restedAt = performance.now();
      for (const run of isListing ? dueAt(tick / LIST_TICKS, all) : all.filter(({ isOpen }) => isOpen)) {
        const before = run.row;
        await run.update();
        hasChanged ||= run.row !== before;
        if (performance.now() - restedAt > BUSY_MS) restedAt = await letOthersRun(performance.now());
        if (signal?.aborted) return;
      }
      if (hasChanged) yield all.flatMap(({ row }) => row ?? []).sort(compareRows);
      await sleep(TICK_MS, undefined, { signal }).catch(() => {});
    }
  } finally {
    for (const run of tracked.values()) run.close();
  }
}

/** Brings `tracked` up to the store's list. Resolves to whether a run has gone. */
async function track(runs: Runs, tracked: Map<string, TrackedRun>): Promise<boolean> {
  const gone = new Map(tracked);
  for (const stored of await runs.stored())
    if (!gone.delete(stored.id)) tracked.set(stored.id, new TrackedRun(runs, stored));
  for (const [id, run] of gone) {
    run.close();
    tracked.delete(id);
  }
  return gone.size > 0;
}

function dueAt(listing: number, all: TrackedRun[]): TrackedRun[] {
  const turns = Math.ceil(all.length / MAX_DORMANT_CHECKS);
  const longAgo = Date.now() - DORMANT_MS;
  const isDormant = ({ row, isOpen }: TrackedRun) =>
    !isOpen && row && row.status !== "suspended" && row.status !== "unreadable" && row.lastEventAt < longAgo;
  return all.filter((run, index) => !isDormant(run) || index % turns === listing % turns);
}
