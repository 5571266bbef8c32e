import type { SavedWork } from "../../../protocol/worktree-events.ts";
import type { WorktreeState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { branchRefOf, setOwnRef, tipOf, workRefOf } from "../branch.ts";
import { publishWork } from "../close.ts";
import { commitMessageOf } from "../closing.ts";
import type { Git } from "../git.ts";
import { Publisher } from "../publisher.ts";
import { freeBranch } from "../set-aside.ts";
import { SNAPSHOT_MESSAGE } from "../snapshot.ts";
import { commitOn, commitTree, treeOf } from "../trees.ts";

/**
 * Makes a worktree's commits and its branch anew, on `head`, from trees that its repository has. It is then closed.
 * Resolves to what the person should hear of that.
 */
export async function rebuildWorktree(anywhere: Git, writer: RunWriter, worktree: WorktreeState, saved: SavedWork) {
  const git = anywhere.inRepository(worktree.repository);
  const { head, files, untracked = [], privateFiles } = saved;
  const base = head
    ? await commitOn(git, head, saved.base, SNAPSHOT_MESSAGE)
    : await commitTree(git, saved.base, undefined, "Files that an agent started from");
  const commit = await commitOn(git, base, saved.work, commitMessageOf(writer, worktree));
  const publisher = await Publisher.for(git, base, [commit], writer.secrets);
  const { wanted, hasMore } = await publishWork(publisher, { commit, files, untracked });
  // Nobody could check out a branch among the checkpoints.
  const isPrivate = worktree.repository === writer.paths.checkpoints;
  const { tip, note } = await placeBranch(git, worktree, isPrivate ? undefined : wanted);
  await setOwnRef(git, worktree, workRefOf(worktree), commit !== tip && commit !== head ? commit : undefined);
  const facts = {
    base,
    hasUncommitted: base !== head || undefined,
    commit,
    tip,
    hasMore,
    files,
    untracked,
    privateFiles,
  };
  writer.record({ type: "worktree.rebuilt", agent: worktree.agent, ...facts });
  return note ? [note] : [];
}

/** A branch that is there already with the same files stays, and so keeps the agent's own commits. */
async function placeBranch(git: Git, worktree: WorktreeState, wanted: string | undefined) {
  const old = await tipOf(git, worktree);
  if (old && wanted && (await treeOf(git, old)) === (await treeOf(git, wanted))) return { tip: old };
  const note = await freeBranch(git, worktree);
  if (wanted) await setOwnRef(git, worktree, branchRefOf(worktree), wanted);
  return { tip: wanted, note };
}
