import type { Stop } from "../../engine/share.ts";
import { IS_HELD } from "../run-row.ts";
import type { Sql } from "../sql.ts";
import type { Move, Standing } from "./next-move.ts";
import type { Terms } from "./terms.ts";

interface BatchRow extends Standing {
  workflow: string;
  epoch: number;
  /** Between a start and its end. */
  isOpen: boolean;
  hasRequest: boolean;
  isLate: boolean;
  /** Of the slice that was last made due. */
  turns: number;
  stop?: Stop;
  terms?: Terms;
}

const SELECT = `
  SELECT workflow, epoch, is_open AS "isOpen", request IS NOT NULL AS "hasRequest", coalesce(deadline < now(), false) AS "isLate",
    turns, stop, terms, greatest(total - dealt, 0) AS undealt,
    (SELECT coalesce(sum(slots), 0)::int FROM brood.machines WHERE queue = runs.queue AND alive_until > now()) AS slots,
    (SELECT coalesce(json_agg(json_build_object(
        'key', key, 'isDue', due IS NOT NULL, 'isHeld', ${IS_HELD}, 'isEmpty', seq = 0
      ) ORDER BY created, key), '[]')
      FROM brood.runs slices WHERE batch = $1
        AND (due IS NOT NULL OR ${IS_HELD} OR EXISTS (SELECT FROM brood.tasks WHERE slice = slices.key AND NOT is_ended))
    ) AS slices
  FROM brood.runs JOIN brood.batches USING (key) WHERE key = $1`;

/** Undefined for any run but a batch. */
export async function findBatch(sql: Sql, id: string): Promise<BatchRow | undefined> {
  const [row] = await sql.query<Omit<BatchRow, "stop" | "terms"> & Record<"stop" | "terms", string | null>>(SELECT, [
    id,
  ]);
  if (!row) return undefined;
  const [stop, terms] = [row.stop, row.terms].map((text) => (text === null ? undefined : JSON.parse(text)));
  return { ...row, stop, terms, isStopping: stop !== undefined, concurrency: terms?.concurrency ?? 1 };
}

/** It does nothing if the batch is no longer as `row` has it, as for a machine that was frozen. */
export async function startSlices(sql: Sql, id: string, row: BatchRow, { keys, added }: Move & { kind: "start" }) {
  await sql.query(
    `WITH resumable AS (
      SELECT key, row_number() OVER (ORDER BY created, key) AS place FROM (
        SELECT key, created FROM brood.runs WHERE key = ANY($4) AND due IS NULL FOR NO KEY UPDATE
      ) locked
    ), counted AS (
      UPDATE brood.batches SET turns = turns + (SELECT count(*) FROM resumable) + $5, slices = slices + $5
      WHERE key = $1 AND turns = $3 AND stop IS NULL AND (SELECT workflow FROM brood.runs WHERE key = $1) = $2
      RETURNING turns - $5 AS turn, slices - $5 AS number
    ), resumed AS (
      UPDATE brood.runs SET turn = $3 + place, workflow = $2 || '-' || $3 + place, request = $6, due = now(), tries = 0, claimed = 0
      FROM resumable, counted WHERE runs.key = resumable.key RETURNING runs.key
    ), forgiven AS (
      DELETE FROM brood.refusals WHERE run IN (TABLE resumed)
    )
    INSERT INTO brood.runs (key, batch, turn, workflow, format, queue, lease_ms, project, sent, request, due)
    SELECT key || '.' || number + place, key, counted.turn + place, $2 || '-' || counted.turn + place,
      format, queue, lease_ms, project, '', $6, now()
    FROM brood.runs, counted, generate_series(1, $5) AS place WHERE key = $1`,
    [id, row.workflow, row.turns, keys, added, JSON.stringify(row.terms?.request)],
  );
}

/** A lease that has run out is ended too, so that a supervisor which thaws adds nothing. */
export async function parkSlices(sql: Sql, keys: string[]): Promise<void> {
  await sql.query(
    `WITH dropped AS (DELETE FROM brood.runs WHERE key = ANY($1) AND seq = 0 AND NOT ${IS_HELD})
      UPDATE brood.runs SET due = NULL, request = NULL, held_until = NULL, machine = NULL
      WHERE key = ANY($1) AND seq > 0 AND NOT ${IS_HELD}`,
    [keys],
  );
}

/** By the key of its slice: these tasks. */
export async function slicesWith(sql: Sql, id: string, numbers: number[]): Promise<Map<string, number[]>> {
  const rows = await sql.query<{ slice: string; numbers: number[] }>(
    `SELECT slice, array_agg(number ORDER BY number) AS numbers FROM brood.tasks
      WHERE batch = $1 AND number = ANY($2) AND slice IS NOT NULL GROUP BY slice`,
    [id, numbers],
  );
  return new Map(rows.map(({ slice, numbers }) => [slice, numbers]));
}
