import { randomBytes } from "node:crypto";
import { UsageError } from "../../../system/errors.ts";
import { DatabaseAway } from "../database.ts";
import { WORKFLOW_TASK_MS } from "../enqueue.ts";
import type { Pool } from "../pool.ts";
import { type Temporal, withTemporal } from "../temporal.ts";
import type { Firing } from "../workflows.ts";
import { badCron, expressionsOf } from "./cron.ts";
import { CATCH_UP_MS, lockSchedule, type Recipe, unlessGone } from "./schedule.ts";

// PostgreSQL decides whether a schedule exists. Its row is committed last and deleted first, so a sender that dies
// leaves at most a Temporal Schedule with no row. That starts no run, and is deleted when it is next due.

/** Resolves to its next times. */
export function insertSchedule(pool: Pool, name: string, recipe: Recipe): Promise<Date[]> {
  const { queue, leaseMs } = pool.settings;
  const id = `brood-schedule-${randomBytes(5).toString("hex")}`;
  return withTemporal(pool, async (temporal) => {
    let next: Date[] = [];
    try {
      await pool.database.transaction(async (sql) => {
        await lockSchedule(sql, id);
        const added = await sql.query(
          `INSERT INTO brood.schedules (id, name, queue, lease_ms, recipe) VALUES ($1, $2, $3, $4, $5)
            ON CONFLICT (name) DO NOTHING RETURNING id`,
          [id, name, queue, leaseMs, JSON.stringify(recipe)],
        );
        if (added.length === 0)
          throw new UsageError(
            `There is a schedule "${name}" already. Choose another name, or first: brood schedule remove "${name}"`,
          );
        next = await create(temporal, { schedule: id, leaseMs }, queue, recipe);
      });
      return next;
    } catch (error) {
      if (next.length === 0 || !(error instanceof DatabaseAway)) throw error;
      throw new UsageError(`${error.message} The schedule may have been added all the same: brood schedule ls`);
    }
  });
}

function create(temporal: Temporal, firing: Firing, taskQueue: string, { cron, zone }: Recipe): Promise<Date[]> {
  return temporal.call(async (client) => {
    const handle = await client.schedule
      .create({
        scheduleId: firing.schedule,
        spec: { cronExpressions: expressionsOf(cron), timezone: zone },
        policies: { overlap: "SKIP", catchupWindow: CATCH_UP_MS },
        action: {
          type: "startWorkflow",
          workflowType: "scheduled",
          workflowId: firing.schedule,
          workflowTaskTimeout: WORKFLOW_TASK_MS,
          taskQueue,
          args: [firing],
        },
      })
      .catch((error) => {
        const said: string = error.cause?.details ?? error.message;
        if (/time zone/.test(said))
          throw new UsageError(`Temporal does not know the time zone ${zone}. Give --tz another name for it.`);
        // The client's way to say that the server has refused the times.
        throw error instanceof TypeError ? badCron(cron, `is refused: ${said}`) : error;
      });
    const { nextActionTimes } = (await handle.describe()).info;
    if (nextActionTimes.length > 0) return nextActionTimes;
    await handle.delete();
    throw badCron(cron, "is never due");
  });
}

/** Its runs stay, and one that is live goes on. Resolves to that one. */
export function deleteSchedule(pool: Pool, name: string): Promise<{ live: string | null }> {
  return withTemporal(pool, async (temporal) => {
    const [removed] = await pool.database.query<{ id: string; live: string | null }>(
      `DELETE FROM brood.schedules WHERE name = $1
        RETURNING id, (SELECT key FROM brood.runs WHERE key = last_run AND due IS NOT NULL) AS live`,
      [name],
    );
    if (!removed) throw new UsageError(`There is no schedule "${name}". \`brood schedule ls\` lists them.`);
    // It is removed even if this fails.
    await forget(temporal, removed.id).catch(() => {});
    return { live: removed.live };
  });
}

export const forget = (temporal: Temporal, id: string) =>
  temporal.call((client) => client.schedule.getHandle(id).delete().catch(unlessGone));
