import type { Sent } from "../sent.ts";
import type { Sql } from "../sql.ts";

/** Temporal starts a run this late at most, as after an outage of its own. A time further back is missed. */
export const CATCH_UP_MS = 3600_000;

/** What each run of a schedule is made of. */
export interface Recipe {
  cron: string;
  zone: string;
  repo: string;
  /** Without one, the repository's default branch. */
  ref?: string;
  /** The run's folder, from the top of the clone. */
  folder: string;
  sent: Omit<Sent, "project">;
  warnings: string[];
}

export interface Schedule {
  /** Also Temporal's id for it. A schedule that takes the name of a removed one has another. */
  id: string;
  name: string;
  queue: string;
  leaseMs: number;
  recipe: Recipe;
  lastRun: string | null;
  /** Times at which the last run was live by a resume, which Temporal does not see. */
  skipped: number;
  /** Times that got no run, and what went wrong at the latest try, until one succeeds. */
  failed: number;
  failure: { at: number; message: string; isFinal: boolean } | null;
}

/** A machine waits for it, so that it does not take a schedule which is being added for one that is gone. */
export const lockSchedule = (sql: Sql, id: string) =>
  sql.query("SELECT pg_advisory_xact_lock(hashtext('brood schedule'), hashtext($1))", [id]);

/** All of them, or the one with this id. */
export async function readSchedules(sql: Sql, id?: string): Promise<Schedule[]> {
  const rows = await sql.query<Omit<Schedule, "recipe" | "failure"> & { recipe: string; failure: string | null }>(
    `SELECT id, name, queue, lease_ms AS "leaseMs", recipe, last_run AS "lastRun", skipped, failed, failure
      FROM brood.schedules WHERE $1::text IS NULL OR id = $1 ORDER BY name`,
    [id],
  );
  return rows.map((row) => ({ ...row, recipe: JSON.parse(row.recipe), failure: JSON.parse(row.failure ?? "null") }));
}

/** For a call on Temporal's handle of a schedule. */
export function unlessGone(error: Error): undefined {
  if (error.name !== "ScheduleNotFoundError") throw error;
}
