import type { RunState } from "./state.ts";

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
