import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Worktree } from "../../protocol/worktree-events.ts";
import type { WorktreeState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import type { Checkout, Git } from "./git.ts";
import { readNote, writeNote } from "./notes.ts";
import { commitOn, isAncestor, mergeTrees, objectOf } from "./trees.ts";

// An agent's work lies on top of a snapshot of the person's uncommitted files, and that is what a merge uses. A branch
// is for pushing, so it gets the same commits without the snapshot.

/** Keeps the work's commit from git's garbage collection. It is no branch, so a push leaves it alone. */
export const WORK_REFS = "refs/brood-work/";

export const workRefOf = ({ branch }: Worktree) => WORK_REFS + branch.replace(/^brood[/-]/, "");
/** In place of that once `prune --branches` has removed it, for as long as the run is stored. */
export const LANDED_REFS = "refs/brood-landed/";
export const landedRefOf = (worktree: Worktree) => workRefOf(worktree).replace(WORK_REFS, LANDED_REFS);
export const branchRefOf = ({ branch }: Worktree) => `refs/heads/${branch}`;

export const tipOf = (git: Git, worktree: Worktree) => objectOf(git, branchRefOf(worktree));

/** The folder in which its branch is checked out, or an empty string. */
export const holderOf = (git: Git, worktree: Worktree) =>
  git.run("for-each-ref", "--format=%(worktreepath)", branchRefOf(worktree));

/** Sets or deletes a ref that only this run writes. A lock on it is therefore one that a killed git has left. */
export async function setOwnRef(
  git: Git,
  { repository }: Worktree,
  ref: string,
  commit: string | undefined,
): Promise<void> {
  await rm(join(repository, `${ref}.lock`), { force: true }).catch(() => {});
  if (commit) await git.run("update-ref", ref, commit);
  else if (await objectOf(git, ref)) await git.run("update-ref", "-d", ref);
}

/** An agent's work as it was last committed, with whatever the person has since committed on its branch. */
export async function currentWork(anywhere: Git, worktree: WorktreeState): Promise<string> {
  const git = anywhere.inRepository(worktree.repository);
  return workAt(git, worktree, await tipOf(git, worktree));
}

/** The same, for a caller who has read its branch's tip. */
export async function workAt(git: Git, worktree: WorktreeState, tip: string | undefined): Promise<string> {
  const { commit, tip: left, files } = worktree.closed ?? {};
  if (!commit) {
    if (!tip && files?.length) throw new UsageError(`The branch ${worktree.branch} no longer exists.`);
    return tip ?? worktree.base;
  }
  if (!tip || !left || tip === left) return commit;
  if (left === commit) return tip;
  const merged = await mergeTrees(git, left, commit, tip);
  if (merged.conflicts.length > 0) {
    throw new UsageError(
      `What has been committed on ${worktree.branch} since the agent ended is in conflict with the uncommitted files that it started from: ${namesOf(merged.shown)}. Merge that branch with git.`,
    );
  }
  return commitOn(git, commit, merged.tree, `Commits on ${worktree.branch}`);
}

/** Puts a worktree's branch at `wanted`, or deletes it, and never takes a commit or a checkout from under anyone. */
export async function moveBranch(git: Git, checkout: Checkout, worktree: Worktree, wanted: string | undefined) {
  const [tips, old] = [await readNote(checkout, "tips"), await tipOf(git, worktree)];
  const holder = old !== wanted && (await holderOf(git, worktree));
  if (holder) {
    const spareBranch = wanted && (await setSpareBranch(git, worktree, wanted));
    return { tip: old, spareBranch, note: `${worktree.branch} is checked out in ${holder}, so it stays as it was.` };
  }
  const isForeign = tips && old && !tips.includes(old) && !(wanted && (await isAncestor(git, old, wanted)));
  const spare = isForeign && (await setSpareBranch(git, worktree, old));
  if (tips && wanted) await writeNote(checkout, "tips", [...tips, wanted]);
  await setOwnRef(git, worktree, branchRefOf(worktree), wanted);
  return { tip: wanted, note: spare && `Commits that were put on its branch meanwhile are now on ${spare}.` };
}

export async function setSpareBranch(git: Git, worktree: Worktree, commit: string): Promise<string> {
  const name = `${worktree.branch}-${commit.slice(0, 8)}`;
  await setOwnRef(git, worktree, `refs/heads/${name}`, commit);
  return name;
}
