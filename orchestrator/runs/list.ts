import { basename } from "node:path";
import type { Cause } from "../../protocol/failure.ts";
import type { Usage } from "../../protocol/usage.ts";
import { type RunStatus, statusOf } from "../../state/activity.ts";
import { fold } from "../../state/fold.ts";
import { clipLine } from "../../system/text/clip.ts";
import type { StoredRun } from "../store/folders.ts";
import { Journal } from "../store/journal.ts";
import { isLocked } from "../store/lock.ts";

export interface RunSummary {
  id: string;
  project: string;
  title: string;
  status: RunStatus;
  cause?: Cause;
  usage: Usage;
  startedAt: number;
  lastEventAt: number;
  /** How many requests wait for a person, in a run that has not ended. */
  requests: number;
}

/** One line's worth of a run. For one that has ended, the run's own few events are enough. */
export function summarize(run: StoredRun): RunSummary {
  const journal = Journal.open(run, "read");
  try {
    const outline = fold(journal.read({ agent: null }));
    const state = outline.ended ? outline : fold(journal.read());
    const { plan, ended } = state;
    return {
      id: run.id,
      project: state.started.project,
      title: plan.kind === "batch" ? `${plan.jobs.length} tasks from ${basename(plan.file)}` : clipLine(plan.task, 200),
      status: statusOf(state, !ended && isLocked(run.folder)),
      cause: ended?.cause,
      usage: ended?.usage ?? state.usage,
      startedAt: state.startedAt,
      lastEventAt: state.lastEventAt,
      requests: state.pendingInputs.size,
    };
  } finally {
    journal.close();
  }
}
