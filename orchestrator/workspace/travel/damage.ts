import { existsSync } from "node:fs";
import { folderOf, isMerged, transitionsOf } from "../../../state/changes.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { usersOf } from "../../../state/tree.ts";
import { branchRefOf } from "../branch.ts";
import { openNoteOf } from "../checkout.ts";
import { compareWithFiles, isTouchedSinceStop } from "../checkpoints/compare-files.ts";
import { folderNamed } from "../checkpoints/folder.ts";
import { keptSteps } from "../checkpoints/kept-steps.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";
import { gitDirOf } from "../set-aside.ts";
import { lackedAmong } from "./objects.ts";

// What a repository and a run's folder still have of its worktrees.

/** Asks git once for all. The result says whether it has the object or the ref with a name that a worktree knows. */
export async function readPresence(git: Git, worktrees: WorktreeState[]): Promise<(name?: string) => boolean> {
  const names = worktrees.flatMap((worktree) => {
    const { saved, closed, landed } = worktree;
    return [...commitsOf(worktree), branchRefOf(worktree), closed?.tip, saved?.head, landed?.landed];
  });
  const lacked = await lackedAmong(
    git,
    names.filter((name) => name !== undefined),
  );
  return (name) => name !== undefined && !lacked.has(name);
}

/** In a run that was stored without its commits' ids, the branch is the work. */
export function commitsOf(worktree: WorktreeState): string[] {
  const { base, personsBase, closed } = worktree;
  return [base, personsBase, closed?.commit ?? (closed?.files.length ? branchRefOf(worktree) : base)];
}

/** Whether a resume may have agents work there. It tries a failed task again, and may give a lead a message. */
export const isInUse = (run: RunState, worktree: WorktreeState) =>
  worktree === run.sharedWorktree ||
  usersOf(run, worktree).some(
    ({ ended, parent }) => !ended || (!parent && (ended.status === "failed" || run.plan.kind === "task")),
  );

export const hasOwnWork = (run: RunState, worktree: WorktreeState) =>
  worktree.files?.length !== 0 && !isMerged(run, worktree);

/** Whether an open worktree's folder is gone, or has been emptied of some of its work while the run lay stopped. */
export async function hasLostFiles(store: CheckpointStore, run: RunState, worktree: WorktreeState): Promise<boolean> {
  if (worktree.files) return false;
  const since = worktree.closed?.seq ?? 0;
  const changes = run.changes.filter((change) => change.seq > since && folderOf(change) === worktree.agent);
  // One that has no folder yet has lost nothing.
  if (!existsSync(openNoteOf(worktree)))
    return changes.length > 0 || run.unrecorded.some((gap) => gap.seq > since && gap.worktree === worktree.agent);
  if (!existsSync(worktree.path) || !(await gitDirOf(worktree))) return true;
  const folder = folderNamed(run, worktree.agent);
  const compared = await compareWithFiles(store, run, folder, keptSteps(folder, changes.map(transitionsOf)).steps);
  return compared.some(({ path, isMissing }) => isMissing && isTouchedSinceStop(run, folder, path));
}
