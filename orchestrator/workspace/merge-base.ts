import { mergesInEffect } from "../../state/changes.ts";
import type { RunState, WorktreeState } from "../../state/state.ts";
import { worktreesOf } from "../../state/tree.ts";
import type { Git } from "./git.ts";
import { countLines, mergeTrees, overlay } from "./trees.ts";

// What a merge takes as the common start of an agent's files and its target's.

export type EarlierMerge = Pick<WorktreeState["merges"][number], "seq" | "commit" | "unmarked">;

/** The latest merge into the worktree with the branch `into`, or else the person's files, that has not been undone. */
export const lastMergeOf = (run: RunState, worktree: WorktreeState, into: string | undefined) =>
  mergesInEffect(run, worktree).findLast((merge) => merge.into === into);

/** What the agent's files were before the changes that came after `merged`, or before all. */
export async function baseOf(git: Git, worktree: WorktreeState, merged?: EarlierMerge): Promise<string> {
  const last = merged && merged.seq >= (worktree.synced?.seq ?? 0) ? merged : undefined;
  let base = last?.commit ?? worktree.base;
  if (last?.unmarked) base = await overlay(git, base, worktree.base, [...last.unmarked]);
  for (const { seq, from, paths } of worktree.divergences)
    if (seq > (last?.seq ?? 0)) base = await overlay(git, base, from, [...paths]);
  return base;
}

interface Sides {
  base: string;
  ours: string;
  theirs: string;
}

/** A merge in which a conflict that the agent has already resolved is none. `commit` is its work, with its history. */
export async function mergeResolved(
  git: Git,
  run: RunState,
  { worktree, commit, into }: { worktree: WorktreeState; commit: string; into?: string },
  { base: first, ours, theirs }: Sides,
) {
  let merged = await mergeTrees(git, first, ours, theirs);
  if (merged.conflicts.length === 0) return merged;
  const history = new Set(await git.lines("rev-list", commit, `^${worktree.base}`, "--"));
  let base = first;
  for (const other of mergedInto(run, into).filter(({ commits }) => commits.some((each) => history.has(each)))) {
    if (other.worktree === worktree) continue;
    const withIt = await mergeTrees(git, other.worktree.base, base, other.commit);
    if (withIt.conflicts.length === 0) base = withIt.tree;
  }
  if (base !== first) merged = await mergeTrees(git, base, ours, theirs);
  const held = worktree.isReworked ? await alreadyHeld(git, { base, ours, theirs }, merged.conflicts) : [];
  return held.length > 0 ? mergeTrees(git, await overlay(git, base, ours, held), ours, theirs) : merged;
}

/** The work that a target has had, latest first, each with the commits by which an agent may have merged it too. */
function mergedInto(run: RunState, into: string | undefined) {
  const all = worktreesOf(run).flatMap((worktree) => {
    const merge = lastMergeOf(run, worktree, into);
    if (!merge) return [];
    const tip = worktree.closed?.commit === merge.commit ? worktree.closed.tip : undefined;
    return { worktree, ...merge, commits: [merge.commit, tip ?? merge.commit] };
  });
  return all.sort((a, b) => b.seq - a.seq);
}

/** Files in which `theirs` has every line that `ours` has added: the shortest way to it from `base` leads through `ours`. */
async function alreadyHeld(git: Git, { base, ours, theirs }: Sides, paths: string[]): Promise<string[]> {
  if (paths.length === 0) return [];
  const [first, second, whole] = await Promise.all([
    countLines(git, base, ours, "--minimal"),
    countLines(git, ours, theirs, "--minimal"),
    countLines(git, base, theirs, "--minimal"),
  ]);
  const length = ({ added = Number.NaN, removed = 0 } = {}) => added + removed;
  return paths.filter(
    (path) => first.get(path)?.added && length(first.get(path)) + length(second.get(path)) === length(whole.get(path)),
  );
}
