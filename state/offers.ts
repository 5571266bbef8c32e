import { failedTasks } from "./batch.ts";
import { deliveredWork, hasLanded, isMerged } from "./changes.ts";
import { isEnding } from "./display-state.ts";
import type { RunState } from "./state.ts";
import { worktreeNamed } from "./tree.ts";
import { planRedo, planUndo } from "./undo-plan.ts";

// What a person could do to a run, for a view that offers only that. The service has the last word.

export const hasFinished = ({ ended }: RunState) => ended?.status === "succeeded" || ended?.status === "aborted";

export const hasFailedTask = (run: RunState) =>
  failedTasks(run).length > 0 ||
  run.topLevel.some((agent) => isEnding(agent) && agent.pendingOutcome?.status === "failed");

export interface ResumeOffer {
  /** Who a message would go to. */
  messageTo?: "lead" | "failed tasks";
  needsMessage: boolean;
}

/** Of a run that is not live. Undefined if nothing can continue it. */
export function resumeOffer(run: RunState): ResumeOffer | undefined {
  const { kind } = run.plan;
  if (kind === "task") return { messageTo: "lead", needsMessage: hasFinished(run) };
  if (hasFinished(run)) return undefined;
  return { messageTo: kind === "batch" && hasFailedTask(run) ? "failed tasks" : undefined, needsMessage: false };
}

export type WorkOffers = Record<"merge" | "land", boolean>;

/** For an agent's own worktree, or else for those that a merge of the whole run takes. */
export function workOffers(run: RunState, agent?: string): WorkOffers {
  const meant = agent === undefined ? deliveredWork(run) : [worktreeNamed(run, agent) ?? []].flat();
  const withWork = meant.filter(({ files }) => files?.length);
  return { merge: withWork.some((each) => !isMerged(run, each)), land: withWork.some((each) => !hasLanded(each)) };
}

export function undoOffers(run: RunState, agent?: string): Record<"undo" | "redo", boolean> {
  return {
    undo: planUndo(run, { agent, uncertain: true }).chosen.length > 0,
    redo: planRedo(run, { agent }).chosen.length > 0,
  };
}
