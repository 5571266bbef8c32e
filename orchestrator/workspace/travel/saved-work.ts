import { existsSync } from "node:fs";
import type { SavedWork } from "../../../protocol/worktree-events.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { currentWork } from "../branch.ts";
import { checkoutOf, openNoteOf } from "../checkout.ts";
import { closingOf } from "../closing.ts";
import { commitFiles } from "../commit-files.ts";
import type { Git } from "../git.ts";
import { findLeftovers } from "../leftovers.ts";
import { baseOf, type EarlierMerge, lastMergeOf } from "../merge-base.ts";
import { readNote } from "../notes.ts";
import { withoutSetUp } from "../set-up.ts";
import { personsCommitOf } from "../snapshot.ts";
import { pathsBetween, treeOf } from "../trees.ts";
import { WorkingFiles } from "../working-files.ts";

/** `left` are the files of its folder that no tree can take. */
export interface Saving {
  saved: SavedWork;
  left: string[];
}

/** Its latest merge into the folder that it was made from. */
export function lastMergeHome(run: RunState, worktree: WorktreeState) {
  const parent = run.agents.get(worktree.agent)?.parent;
  return lastMergeOf(run, worktree, parent && worktreeOf(parent)?.branch);
}

/** A worktree's work as it stands, beyond what `merged` has taken. Its folder and its refs stay as they are. */
export async function saveWorktree(
  git: Git,
  writer: RunWriter,
  worktree: WorktreeState,
  merged?: EarlierMerge,
): Promise<Saving> {
  if (worktree.files || !existsSync(openNoteOf(worktree)))
    return { saved: await saveCommitted(git, worktree, merged), left: [] };
  const checkout = await checkoutOf(git, { cwd: worktree.cwd, worktree });
  const inside = git.inCheckout(checkout);
  const closing = closingOf(writer, worktree);
  // Until `worktreeSetup` has ended, all that is new is its doing.
  const beforeSetUp = worktree.setup ? undefined : await readNote(checkout, "before-set-up");
  const { tree, left } = beforeSetUp
    ? { ...beforeSetUp, left: [] }
    : await WorkingFiles.use(inside, checkout, async (files) => {
        const whole = await files.read();
        const { paths } = await findLeftovers(files, checkout, { ...closing, tree: whole });
        return { tree: await withoutSetUp(inside, checkout, whole), left: paths };
      });
  const { commit, divergence, untracked, privateFiles } = await commitFiles(inside, checkout, closing, tree);
  const divergences = [...worktree.divergences, ...(divergence ? [{ ...divergence, seq: Infinity }] : [])];
  const trees = await treesOf(inside, { ...worktree, divergences }, commit, merged);
  return { saved: { ...trees, untracked, privateFiles }, left };
}

/** The same for its last commit, whatever its folder has. */
export async function saveCommitted(git: Git, worktree: WorktreeState, merged?: EarlierMerge): Promise<SavedWork> {
  const { untracked, privateFiles } = worktree.closed ?? {};
  const commit = await currentWork(git, worktree);
  return {
    ...(await treesOf(git.inRepository(worktree.repository), worktree, commit, merged)),
    untracked,
    privateFiles,
  };
}

async function treesOf(git: Git, worktree: WorktreeState, commit: string, merged?: EarlierMerge) {
  const [base, work, head] = await Promise.all([
    baseOf(git, worktree, merged).then((start) => treeOf(git, start)),
    treeOf(git, commit),
    personsCommitOf(git, worktree.personsBase),
  ]);
  return { agent: worktree.agent, head, base, work, files: await filesBetween(git, base, work) };
}

export const filesBetween = async (git: Git, base: string, work: string) =>
  base === work ? [] : await pathsBetween(git, base, work);
