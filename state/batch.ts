import type { Job, Plan } from "../protocol/plan.ts";
import type { RunState } from "./state.ts";

/** The task of a batch that an agent, or one above it, was given. Task N is top-level agent N. */
export const jobOf = (plan: Plan, agent: string): Job | undefined =>
  plan.kind === "batch" ? plan.jobs[Number.parseInt(agent, 10) - 1] : undefined;

/** A task that was given no id goes by its number. */
export const taskIdOf = (plan: Plan, agent: string) =>
  plan.kind === "batch" ? (jobOf(plan, agent)?.id ?? String(Number.parseInt(agent, 10))) : undefined;

export interface BatchProgress {
  done: number;
  failed: number;
  total: number;
  /** At the pace since the latest start or resume. Unknown until a task has ended since then. */
  leftMs?: number;
}

/** How far a batch has come. Any other run has no such measure. */
export function batchProgress(run: RunState, now: number): BatchProgress | undefined {
  if (run.plan.kind !== "batch") return undefined;
  const { all: done, unsuccessful: failed, lately } = run.ends;
  const total = run.plan.jobs.length;
  const canTell = lately > 0 && done < total && !run.ended;
  return {
    done,
    total,
    failed,
    leftMs: canTell ? ((now - Date.parse(run.started.time)) / lately) * (total - done) : undefined,
  };
}
