import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { compareRows, type RunRow } from "../../state/run-row.ts";
import { messageOf } from "../../system/errors.ts";
import type { StoredRun } from "../store/store.ts";
import type { Runs } from "./runs.ts";
import { TrackedRun } from "./tracked-run.ts";

const TICK_MS = 200;
/** On every so many ticks the store is listed, and stopped runs are checked for a write. */
const LIST_TICKS = 5;
/** Runs that finished a while ago seldom change, and may be thousands. So many are checked each time, in turns. */
const MAX_DORMANT_CHECKS = 250;
const DORMANT_MS = 10 * 60_000;
const BUSY_MS = 20;

interface Options {
  signal?: AbortSignal;
  /** Hears, before the rows that follow, why the pool's runs are missing or out of date, and that they no longer are. */
  onMissing?(sentence: string | undefined): void;
}

/**
 * Every stored run, in the order of `compareRows`: at once, and then whenever a row has changed, come or gone. It ends
 * when `signal` aborts.
 */
export async function* followAllRuns(runs: Runs, { signal, onMissing }: Options = {}): AsyncGenerator<RunRow[]> {
  const tracked = new Map<string, TrackedRun>();
  const pool = new PoolListing(runs);
  let missing: string | undefined;
  await pool.refresh();
  try {
    for (let tick = 0; !signal?.aborted; tick++) {
      const isListing = tick % LIST_TICKS === 0;
      const hasGone = isListing && track(runs, tracked, await runs.store.withLocal(pool.runs));
      let hasChanged = hasGone || tick === 0 || missing !== pool.missing;
      if (missing !== pool.missing) onMissing?.(pool.missing);
      missing = pool.missing;
      // Just before it is needed, and never waited for: a pool that is silent must not hold up the other runs.
      if (tick % LIST_TICKS === LIST_TICKS - 1) void pool.refresh();
      const all = [...tracked.values()];
      let restedAt = performance.now();
      for (const run of isListing ? dueAt(tick / LIST_TICKS, all) : all.filter(({ isOpen }) => isOpen)) {
        if (missing && run.stored.pool && !run.isOpen) continue;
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

/** The pool's runs as they were last listed. */
class PoolListing {
  runs: StoredRun[] = [];
  missing?: string;
  readonly #service: Runs;
  #isAsking = false;

  constructor(service: Runs) {
    this.#service = service;
  }

  async refresh(): Promise<void> {
    if (this.#isAsking) return;
    this.#isAsking = true;
    try {
      [this.runs, this.missing] = [await this.#service.store.listPool(), undefined];
    } catch (error) {
      this.missing ??= `The pool's runs are ${this.runs.length > 0 ? "out of date" : "missing"}. ${messageOf(error)}`;
    }
    this.#isAsking = false;
  }
}

/** Brings `tracked` up to the list. Returns whether a run has gone. */
function track(runs: Runs, tracked: Map<string, TrackedRun>, listed: StoredRun[]): boolean {
  const gone = new Map(tracked);
  for (const stored of listed) {
    const run = tracked.get(stored.id) ?? new TrackedRun(runs, stored);
    run.stored = stored;
    tracked.set(stored.id, run);
    gone.delete(stored.id);
  }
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
