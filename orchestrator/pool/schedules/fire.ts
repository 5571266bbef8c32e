import { hash } from "node:crypto";
import { join, relative, resolve } from "node:path";
import { messageOf } from "../../../system/errors.ts";
import { runEnvironment } from "../../settings/models/provider-keys.ts";
import { Git } from "../../workspace/git.ts";
import { DatabaseAway } from "../database.ts";
import { insertRun } from "../enqueue.ts";
import { packProject } from "../files/pack-project.ts";
import type { Attempt, Machine } from "../life.ts";
import { clearLife, lockLifeFolder, makeLifeFolder, markOf } from "../life-folder.ts";
import type { Pool } from "../pool.ts";
import type { Sql } from "../sql.ts";
import { withTemporal } from "../temporal.ts";
import type { Fired, Try } from "../workflows.ts";
import { forget } from "./change.ts";
import { cloneFresh } from "./clone.ts";
import { lockSchedule, readSchedules, type Schedule } from "./schedule.ts";

const MAX_FAILURE_CHARACTERS = 2000;

/** The activity: one try at making a schedule's run. However often it is repeated, one time gets one run. */
export async function fire(machine: Machine, attempt: Try, { workflow, scheduledAt, signal }: Attempt): Promise<Fired> {
  const { pool } = machine;
  const key = hash("sha256", attempt.execution).slice(0, 10);
  const schedule = await pool.database.transaction(async (sql) => {
    await lockSchedule(sql, attempt.schedule);
    return (await readSchedules(sql, attempt.schedule))[0];
  });
  if (!schedule) await withTemporal(pool, (temporal) => forget(temporal, attempt.schedule));

  /** Makes `change` unless the schedule is gone, or this time or a later one is settled: this machine may have been frozen. */
  const settle = (change: (sql: Sql) => Promise<unknown>, isFinal = true) =>
    pool.database.transaction(async (sql) => {
      const values = [attempt.schedule, attempt.execution, scheduledAt];
      const isOpen =
        "SELECT FROM brood.schedules WHERE id = $1 AND settled IS DISTINCT FROM $2 AND settled_by < $3 FOR UPDATE";
      if ((await sql.query(isOpen, values)).length === 0) return;
      if (isFinal) await sql.query("UPDATE brood.schedules SET settled = $2, settled_by = $3 WHERE id = $1", values);
      await change(sql);
    });
  if (schedule && schedule.lastRun !== key) {
    const { id, lastRun, queue, leaseMs, recipe } = schedule;
    const live = await pool.database.query("SELECT FROM brood.runs WHERE key = $1 AND due IS NOT NULL", [lastRun]);
    try {
      if (live.length > 0)
        await settle((sql) => sql.query("UPDATE brood.schedules SET skipped = skipped + 1 WHERE id = $1", [id]));
      else {
        const { project, warnings } = await packClone(pool, schedule, signal);
        signal.throwIfAborted();
        const request = { interactive: true, flags: {}, warnings: [...recipe.warnings, ...warnings] };
        const own = { ...pool, settings: { ...pool.settings, queue, leaseMs } };
        await settle(async (sql) => {
          await insertRun(sql, own, { key, workflow, sent: { ...recipe.sent, project }, request });
          await sql.query("UPDATE brood.schedules SET last_run = $2, failure = NULL WHERE id = $1", [id, key]);
        });
      }
    } catch (error) {
      // Neither counts as a try.
      if (error instanceof DatabaseAway || signal.aborted) throw error;
      await settle((sql) => recordFailure(sql, machine, schedule, { error, isFinal: attempt.isLast }), attempt.isLast);
      return "failed";
    }
  }
  // A run that was made before its schedule was removed goes on.
  return (await pool.database.query("SELECT FROM brood.runs WHERE key = $1", [key])).length > 0 ? { key } : "skipped";
}

async function packClone(pool: Pool, { recipe }: Schedule, signal: AbortSignal) {
  const folder = makeLifeFolder(pool);
  const unlock = lockLifeFolder(folder);
  try {
    const git = new Git({
      run: markOf(folder),
      cwd: folder,
      env: runEnvironment(pool.env, {}),
      scratch: folder,
      signal,
    });
    const cwd = await cloneFresh(git, join(folder, "clone"), recipe);
    const packed = await packProject(pool.database, { cwd, env: pool.env });
    // The clone is about to go, and the run belongs to the project in which the schedule was added.
    const { sender } = recipe.sent;
    packed.project.start.folder = recipe.folder ? resolve(sender.cwd, relative(recipe.folder, ".")) : sender.project;
    return packed;
  } finally {
    await clearLife(folder).finally(unlock);
  }
}

function recordFailure(
  sql: Sql,
  { name, log }: Machine,
  schedule: Schedule,
  { error, isFinal }: { error: unknown; isFinal: boolean },
) {
  // The machine's git settings may have put its credentials in the URL.
  const reason = messageOf(error)
    .replace(/\/\/[^/\s]*@/g, "//")
    .slice(0, MAX_FAILURE_CHARACTERS);
  log(`The schedule "${schedule.name}" got no run: ${reason}`);
  const failure: Schedule["failure"] = { at: Date.now(), message: `On ${name}: ${reason}`, isFinal };
  return sql.query("UPDATE brood.schedules SET failure = $2, failed = failed + $3 WHERE id = $1", [
    schedule.id,
    JSON.stringify(failure),
    Number(isFinal),
  ]);
}
