import { checkTemporal } from "./check.ts";
import type { Pool } from "./pool.ts";
import { describeWait, findRows, IS_HELD, idOf, type RunRow } from "./run-row.ts";
import { findFirings } from "./schedules/list.ts";

/** A batch is one entry, with the number of its slices that are meant. */
export interface PoolRun {
  run: string;
  name: string | null;
  slices?: number;
}

export interface PoolStatus {
  database: string;
  temporal: string;
  /** Why Temporal cannot be used, if it cannot. */
  temporalError: string | null;
  queue: string;
  /** One that is not `isUp` is stopping or has gone silent, and still holds a run. */
  machines: { name: string; isUp: boolean; queue: string; version?: string; slots?: number; runs: PoolRun[] }[];
  /** A schedule's run has no id until its clone is made. */
  queued: (Omit<PoolRun, "run"> & { run: string | null; queue: string; reason: string })[];
}

/** Of every queue in the pool's database. */
export async function readStatus(pool: Pool): Promise<PoolStatus> {
  const { database, settings } = pool;
  const [temporal, up, rows] = await Promise.all([
    checkTemporal(pool),
    database.query<{ name: string; queue: string; version: string; slots: number }>(
      "SELECT name, queue, version, slots FROM brood.machines WHERE alive_until > now() ORDER BY name",
    ),
    findRows(database, `due IS NOT NULL OR (machine IS NOT NULL AND ${IS_HELD})`),
  ]);
  const names = new Map(rows.map(({ key, name }) => [key, name]));
  const byRun = (some: RunRow[]) =>
    Array.from(
      Map.groupBy(some, ({ key }) => idOf(key)),
      ([run, parts]) => {
        const slices = parts.filter(({ key }) => key !== run).length || undefined;
        return { entry: { run, name: names.get(run) ?? null, slices }, first: parts[0] as RunRow };
      },
    );

  const isAtWork = (row: RunRow) => row.isHeld && row.machine !== null;
  const held = Map.groupBy(rows.filter(isAtWork), ({ machine }) => machine as string);
  const silent = [...held].filter(([name]) => !up.some((machine) => machine.name === name));
  const machines = [
    ...up.map((machine) => ({ ...machine, isUp: true })),
    ...silent.map(([name, [row]]) => ({ name, queue: row?.queue ?? "", isUp: false })),
  ].map((machine) => ({ ...machine, runs: byRun(held.get(machine.name) ?? []).map(({ entry }) => entry) }));

  // While a batch has slices to do, its own row waits only for them.
  const dealt = new Set(rows.filter(({ key }) => key !== idOf(key)).map(({ key }) => idOf(key)));
  const waiting = byRun(rows.filter((row) => !isAtWork(row) && !dealt.has(row.key)));
  const queued = waiting.map(({ entry, first }) => ({ ...entry, queue: first.queue, reason: whyQueued(first) }));
  const firings = temporal.level === "ok" ? await findFirings(pool) : [];
  return {
    database: database.address,
    temporal: settings.temporal,
    temporalError: temporal.level === "ok" ? null : temporal.text,
    queue: settings.queue,
    machines,
    queued: [...queued, ...firings.map((firing) => ({ run: null, ...firing }))],
  };
}

function whyQueued(row: RunRow): string {
  if (row.isHeld) return "A person's command holds the run for a moment.";
  return describeWait(row) ?? `The run is to be resumed in ${Math.ceil((row.dueInMs ?? 0) / 1000)} s.`;
}
