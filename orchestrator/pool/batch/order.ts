import type { Draft } from "../../../protocol/events.ts";
import type { Stop } from "../../engine/share.ts";
import type { Database } from "../database.ts";
import { IS_HELD, readersOf } from "../run-row.ts";
import { slicesOf } from "./terms.ts";

/** What a person does to a whole batch. Their stop replaces any but an abort. */
interface Order {
  event?: Draft;
  isPaused?: boolean;
  stop?: Stop;
}

export const ABORT: Stop = { isAbort: true, cause: "user", message: "A person aborted the run" };

// The event has no writer, since the slices may be adding to the journal: it gets its `seq` here.
const ORDER = `
  WITH placed AS (
    UPDATE brood.runs SET seq = seq + ($2::text IS NOT NULL)::int, request = CASE WHEN $4::text IS NULL THEN request END
    WHERE key = $1 AND is_open AND NOT ${IS_HELD} RETURNING key, seq
  ), inserted AS (
    INSERT INTO brood.events (run, seq, body) SELECT key, seq, '{"seq":' || seq || ',' || $2 FROM placed WHERE $2 IS NOT NULL
  )
  UPDATE brood.batches SET
    version = version + 1,
    is_paused = coalesce($3, is_paused),
    stop = CASE WHEN stop LIKE '{"isAbort":true%' THEN stop ELSE coalesce($4, stop) END
  FROM placed WHERE batches.key = placed.key RETURNING batches.key`;

/** For a batch that is open. Resolves to false if it is that no longer, or is just being closed. */
export async function giveOrder(database: Database, id: string, { event, isPaused, stop }: Order): Promise<boolean> {
  const rest = event && JSON.stringify({ time: new Date().toISOString(), run: id, ...event }).slice(1);
  const why = stop && JSON.stringify({ isAbort: stop.isAbort, ...stop });
  if ((await database.query(ORDER, [id, rest, isPaused, why])).length === 0) return false;
  await Promise.all([database.notify(slicesOf(id)), database.notify(readersOf(id))]);
  return true;
}
