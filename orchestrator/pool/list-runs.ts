import type { Event } from "../../protocol/events.ts";
import type { PoolStatus } from "../../state/event-source.ts";
import { fold } from "../../state/fold.ts";
import { NO_OUTPUT, type RunSnapshot } from "../../state/snapshot.ts";
import { FORMAT } from "../store/journal.ts";
import type { StoredRun } from "../store/store.ts";
import { DatabaseAway } from "./database.ts";
import { CREATED_AT, findRows, IS_HELD, type RunRow, readSent } from "./run-row.ts";
import { standInFor } from "./sent.ts";
import type { Sql } from "./sql.ts";
import { standingOf } from "./standing.ts";

const LIST_MS = 8000;
/** A run's end is followed only by what a person has done with its work. */
const LAST_EVENTS = 200;

const STAMP = `concat_ws(' ', seq, due IS NULL, is_delivered, ${IS_HELD})`;

const ENDS = `
  SELECT (SELECT body FROM brood.events WHERE run = $1 AND seq = 1) AS first, (
    SELECT body FROM brood.events WHERE run = $1 AND seq > $2::int - ${LAST_EVENTS} AND seq <= $2
      AND body ~ '"type":"run\\.(started|ended)"' ORDER BY seq DESC LIMIT 1
  ) AS last`;

interface Listed {
  id: string;
  startedAt: number;
  name: string | null;
  project: string;
  seq: number;
  stamp: string;
  isStopped: boolean;
  mayBeUndelivered: boolean;
}

/** Newest first: the runs that were sent from one project folder, or all. */
export async function listRuns(sql: Sql, project?: string): Promise<StoredRun[]> {
  const rows = await sql.query<Listed>(
    `SELECT key AS id, ${CREATED_AT} AS "startedAt", name, project, seq, ${STAMP} AS stamp,
        due IS NULL AND NOT ${IS_HELD} AND format <= ${FORMAT} AS "isStopped",
        EXISTS (SELECT FROM brood.side_files WHERE run = key AND path NOT LIKE 'bookmarks/%')
          OR EXISTS (SELECT FROM brood.batches WHERE key = runs.key) AS "mayBeUndelivered"
      FROM brood.runs WHERE batch IS NULL AND ($1::text IS NULL OR project = $1) ORDER BY created DESC`,
    [project],
    LIST_MS,
  );
  const unstarted = await findRows(sql, `seq = 0 AND due IS NOT NULL AND batch IS NULL AND format <= ${FORMAT}`);
  const rowsOfUnstarted = new Map(unstarted.map((row) => [row.key, row]));
  // A database that goes away is waited for once, and not for each run.
  let away: DatabaseAway | undefined;
  const noteAway = (error: unknown) => {
    if (error instanceof DatabaseAway) away = error;
    throw error;
  };

  return rows.map((listed) => {
    const { id, startedAt, name, project, mayBeUndelivered } = listed;
    const row = rowsOfUnstarted.get(id);
    const pool = row ? standingOf(row, Date.now() - startedAt) : { project };
    const glance = async () => {
      if (away) throw away;
      const events = await (row ? readStandIn(sql, row) : readEnds(sql, listed)).catch(noteAway);
      return events && snapshotOf(events, pool);
    };
    const stamp = listed.stamp + JSON.stringify(pool);
    return { id, startedAt, pool: { name: name ?? undefined, project, stamp, mayBeUndelivered, glance } };
  });
}

function snapshotOf(events: Event[], pool: PoolStatus): RunSnapshot {
  const run = fold(events);
  return { run, pool, supervised: false, hasWatchdog: pool.isDue, now: run.lastEventAt, liveOutput: NO_OUTPUT };
}

async function readStandIn(sql: Sql, { key, createdAt }: RunRow): Promise<Event[]> {
  return [standInFor(key, createdAt, await readSent(sql, key))];
}

export async function readStamp(sql: Sql, key: string): Promise<string> {
  const [row] = await sql.query<{ stamp: string }>(`SELECT ${STAMP} AS stamp FROM brood.runs WHERE key = $1`, [key]);
  return row?.stamp ?? "";
}

async function readEnds(sql: Sql, { id, seq, name, isStopped }: Listed): Promise<Event[] | undefined> {
  const [bodies] = isStopped ? await sql.query<Record<"first" | "last", string | null>>(ENDS, [id, seq], LIST_MS) : [];
  if (!bodies?.first || !bodies.last) return undefined;
  const [first, last]: Event[] = [JSON.parse(bodies.first), JSON.parse(bodies.last)];
  if (first?.type !== "run.started" || last?.type !== "run.ended" || last.status === "suspended") return undefined;
  // A resume may have given it another name.
  return [{ ...first, flags: { ...first.flags, name: name ?? undefined } }, last];
}
