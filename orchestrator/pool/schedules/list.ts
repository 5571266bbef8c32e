import type { ScheduleDescription } from "@temporalio/client";
import type { Pool } from "../pool.ts";
import { withTemporal } from "../temporal.ts";
import { readSchedules, type Schedule, unlessGone } from "./schedule.ts";

export const NEXT_TIMES = 3;

export interface ScheduleListing extends Pick<Schedule, "name" | "queue" | "lastRun" | "failed"> {
  cron: string;
  tz: string;
  repo: string;
  ref: string | null;
  project: string;
  task: string;
  /** It is paused or lost only by what was done in Temporal itself. */
  state: "active" | "paused" | "lost";
  /** Times are ISO 8601. */
  next: string[];
  isLastLive: boolean;
  /** Times at which the last was still live, and times for which Temporal was away too long. */
  skipped: number;
  missed: number;
  failure: { at: string; message: string; isFinal: boolean } | null;
  /** Why a time that has come has no run yet. */
  waiting: string | null;
}

export async function listSchedules(pool: Pool): Promise<ScheduleListing[]> {
  const schedules = await readSchedules(pool.database);
  if (schedules.length === 0) return [];
  return withTemporal(pool, async (temporal) => {
    const listings: ScheduleListing[] = [];
    for (const schedule of schedules) {
      const described = await temporal.call((client) =>
        client.schedule.getHandle(schedule.id).describe().catch(unlessGone),
      );
      listings.push(await list(pool, schedule, described));
    }
    return listings;
  });
}

/** The times that have come and have no run yet. */
export async function findFirings(pool: Pool) {
  return (await listSchedules(pool)).flatMap(({ name, queue, waiting }) =>
    waiting ? [{ name, queue, reason: waiting }] : [],
  );
}

async function list({ database }: Pool, schedule: Schedule, described?: ScheduleDescription): Promise<ScheduleListing> {
  const { id, name, queue, recipe, lastRun, failed, failure } = schedule;
  const { info, state } = described ?? {};
  const [now] = await database.query<{ isLastLive: boolean; machines: number; settled: string | null }>(
    `SELECT EXISTS (SELECT FROM brood.runs WHERE key = last_run AND due IS NOT NULL) AS "isLastLive", settled,
      (SELECT count(*)::int FROM brood.machines WHERE queue = schedules.queue AND alive_until > now()) AS machines
      FROM brood.schedules WHERE id = $1`,
    [id],
  );
  const isWaiting = info?.runningActions.some(({ workflow }) => workflow.firstExecutionRunId !== now?.settled);
  const wait = now?.machines
    ? "A run is due, and waits for a free machine or for its clone."
    : `A run is due, and no machine is up on the queue "${queue}". To add one: brood pool work`;
  const { plan, sender } = recipe.sent;
  return {
    name,
    cron: recipe.cron,
    tz: recipe.zone,
    repo: recipe.repo,
    ref: recipe.ref ?? null,
    project: sender.project,
    task: plan.kind === "batch" ? "" : plan.task,
    queue,
    state: state ? (state.paused ? "paused" : "active") : "lost",
    next: info && !state?.paused ? info.nextActionTimes.slice(0, NEXT_TIMES).map((time) => time.toISOString()) : [],
    lastRun,
    isLastLive: now?.isLastLive ?? false,
    skipped: schedule.skipped + (info?.numActionsSkippedOverlap ?? 0),
    missed: info?.numActionsMissedCatchupWindow ?? 0,
    failed,
    failure: failure && { ...failure, at: new Date(failure.at).toISOString() },
    waiting: isWaiting ? wait : null,
  };
}
