import { randomBytes } from "node:crypto";
import { UsageError } from "../../system/errors.ts";
import { FORMAT } from "../store/journal.ts";
import { insertBatch } from "./batch/terms.ts";
import { type Database, DatabaseAway, SHORT_QUERY_MS } from "./database.ts";
import { keepProject } from "./files/project-packs.ts";
import type { Pool } from "./pool.ts";
import { IS_HELD, type RunRow, readersOf } from "./run-row.ts";
import type { PersonsRequest, Sent } from "./sent.ts";
import type { Sql } from "./sql.ts";
import type { Temporal } from "./temporal.ts";
import type { Order } from "./workflows.ts";

// The workflow is started inside the transaction that makes the run due, and a machine waits for that to end before it
// looks. So a sender that dies leaves a run with its workflow, or a workflow that finds nothing to do.

/** A frozen machine can swallow a workflow's task, which then costs this long. */
export const WORKFLOW_TASK_MS = 5000;

const LOCK = "hashtext('brood sending'), hashtext($1)";

interface NewRow {
  key: string;
  /** The id of the workflow that is to run it. */
  workflow: string;
  sent: Sent;
  request: PersonsRequest;
}

export async function insertRun(sql: Sql, { settings }: Pool, { key, workflow, sent, request }: NewRow): Promise<void> {
  const { queue, leaseMs } = settings;
  await sql.query(
    `INSERT INTO brood.runs (key, workflow, format, queue, lease_ms, project, name, sent, request, due)
      VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, now())`,
    [
      key,
      workflow,
      FORMAT,
      queue,
      leaseMs,
      sent.sender.project,
      sent.flags.name,
      JSON.stringify(sent),
      JSON.stringify(request),
    ],
  );
  if (sent.plan.kind === "batch") await insertBatch(sql, key, sent.plan);
  await keepProject(sql, key, sent.project);
}

/** Resolves to the new run's id. */
export async function enqueueRun(pool: Pool, temporal: Temporal, sent: Sent, request: PersonsRequest): Promise<string> {
  const key = randomBytes(5).toString("hex");
  const row = { ...pool.settings, key, workflow: `brood-${key}`, isBatch: sent.plan.kind === "batch" };
  await withWorkflow(pool.database, temporal, row, (sql) => insertRun(sql, pool, { ...row, sent, request }));
  return key;
}

/**
 * Each resume has a workflow of its own, and an earlier one that still waits finds the run gone. Resolves to false if
 * the run is no longer as `row` has it. With no `request`, the one that it has stays.
 */
export async function enqueueResume(
  { database }: Pool,
  temporal: Temporal,
  row: RunRow,
  { sent, request }: { sent: Sent; request?: PersonsRequest },
): Promise<boolean> {
  const { key, seq } = row;
  const workflow = `brood-${key}-${randomBytes(4).toString("hex")}`;
  const isSent = await withWorkflow(database, temporal, { ...row, workflow }, async (sql) => {
    await sql.query("DELETE FROM brood.refusals WHERE run = $1", [key]);
    const changed = await sql.query(
      `UPDATE brood.runs SET workflow = $4, sent = $5, request = coalesce($6, request), due = now(), tries = 0, claimed = 0
        WHERE key = $1 AND seq = $2 AND workflow = $3 AND NOT ${IS_HELD} RETURNING key`,
      [key, seq, row.workflow, workflow, JSON.stringify(sent), request && JSON.stringify(request)],
    );
    return changed.length > 0;
  });
  await database.notify(readersOf(key));
  return isSent;
}

/** For a person who holds a run that has stopped: a machine is to send its spans and notices. */
export async function enqueueDelivery({ database }: Pool, temporal: Temporal, row: RunRow): Promise<void> {
  const workflow = `brood-${row.key}-${randomBytes(4).toString("hex")}`;
  const statement = "UPDATE brood.runs SET workflow = $2 WHERE key = $1 AND due IS NULL RETURNING key";
  const change = async (sql: Sql) => (await sql.query(statement, [row.key, workflow])).length > 0;
  await withWorkflow(database, temporal, { ...row, workflow }, change);
}

/** For a machine, before it takes a run's absence for an answer. */
export const untilSent = (sql: Sql, key: string) =>
  sql.query(`SELECT pg_advisory_xact_lock_shared(${LOCK})`, [key], SHORT_QUERY_MS);

async function withWorkflow(
  database: Database,
  temporal: Temporal,
  { key, workflow, queue, leaseMs, isBatch }: Pick<RunRow, "key" | "workflow" | "queue" | "leaseMs" | "isBatch">,
  change: (sql: Sql) => Promise<unknown>,
): Promise<boolean> {
  let isStarted = false;
  try {
    await database.transaction(async (sql) => {
      await sql.query(`SELECT pg_advisory_xact_lock(${LOCK})`, [key]);
      if ((await change(sql)) === false) return;
      const order: Order = { key, leaseMs };
      const options = { workflowId: workflow, taskQueue: queue, workflowTaskTimeout: WORKFLOW_TASK_MS };
      await temporal.call((client) => client.workflow.start(isBatch ? "batch" : "run", { ...options, args: [order] }));
      isStarted = true;
    });
    return isStarted;
  } catch (error) {
    if (!isStarted || !(error instanceof DatabaseAway)) throw error;
    throw new UsageError(`${error.message} Run ${key} may have been sent all the same: brood status ${key}`);
  }
}
