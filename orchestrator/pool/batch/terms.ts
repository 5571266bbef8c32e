import type { Plan } from "../../../protocol/plan.ts";
import type { FailureBound } from "../../engine/plans/batch-failures.ts";
import type { Share, Stop } from "../../engine/share.ts";
import type { Epoch } from "../append.ts";
import type { Database } from "../database.ts";
import { idOf } from "../run-row.ts";
import type { PersonsRequest, Sent } from "../sent.ts";
import type { Sql } from "../sql.ts";

/** What one start of a batch gives to each of its slices. None of it grows with the number of its tasks. */
export interface Terms extends Pick<Share, "trace" | "samples"> {
  /** For a slice's first life in this start. */
  request: PersonsRequest;
  concurrency: number;
  timeoutMs: number | null;
  failures?: FailureBound;
  /** Whether `--model` outranks the tasks' own. */
  isModelReplaced: boolean;
}

interface Opening {
  terms: Terms;
  /** As its slices have it. */
  sent: Sent;
  isPaused: boolean;
  /** Until its time limit. */
  leftMs: number | null;
  warned: string[];
  stop?: Stop;
}

/** The channel on which a batch's slices hear of what they have in common. */
export const slicesOf = (id: string) => `brood ${id} slices`;

/** In the transaction that makes the batch's row. */
export async function insertBatch(sql: Sql, key: string, { jobs }: Plan & { kind: "batch" }): Promise<void> {
  await sql.query("INSERT INTO brood.batches (key, total) VALUES ($1, $2)", [key, jobs.length]);
  await sql.query(
    `INSERT INTO brood.tasks (batch, number, job)
      SELECT $1, number, job FROM string_to_table($2, E'\\n') WITH ORDINALITY AS lines (job, number)`,
    [key, jobs.map((job) => JSON.stringify(job)).join("\n")],
  );
}

/** Comes just before the batch's `run.started`, and counts only once that is there. A late copy undoes no order. */
export async function setTerms(sql: Sql, { key, epoch }: Epoch, opening: Opening): Promise<void> {
  const { terms, sent, isPaused, leftMs, warned, stop } = opening;
  await sql.query(
    `UPDATE brood.batches SET terms = $3, sent = $4, is_paused = $5, deadline = now() + $6::float8 * interval '1 ms',
        warned = $7, stop = $8, version = version + 1
      WHERE key = (SELECT key FROM brood.runs WHERE key = $1 AND epoch = $2 AND NOT is_open FOR NO KEY UPDATE)`,
    [key, epoch, JSON.stringify(terms), JSON.stringify(sent), isPaused, leftMs, warned, stop && JSON.stringify(stop)],
  );
}

export async function readTerms(sql: Sql, id: string): Promise<Terms> {
  const [row] = await sql.query<{ terms: string | null }>("SELECT terms FROM brood.batches WHERE key = $1", [id]);
  if (!row?.terms) throw new Error(`Batch ${id} has not begun.`);
  return JSON.parse(row.terms);
}

/**
 * The first reason stands. It was found in an epoch of the batch or of a slice, and lapses with that, so that a machine
 * which thaws stops no later start.
 */
export async function stopBatch(database: Database, { key, epoch }: Omit<Epoch, "leaseMs">, stop: Stop): Promise<void> {
  await database.query(
    `UPDATE brood.batches SET stop = $3, version = version + 1
      WHERE key = (SELECT coalesce(batch, key) FROM brood.runs WHERE key = $1 AND epoch = $2 FOR NO KEY UPDATE)
        AND stop IS NULL`,
    [key, epoch, JSON.stringify(stop)],
  );
  await database.notify(slicesOf(idOf(key)));
}
