import { UsageError } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/events.ts";
import { changedFiles, commit, GitError, withWorkingFiles } from "./git.ts";
import { checkoutOf, tipOf, type Workplace } from "./worktree.ts";

const CONFLICT = 1;

/**
 * Applies what a branch has changed since `base` to a workplace's files. The merge is made among git's objects first,
 * so a conflict changes nothing, and making the same merge again changes nothing more.
 */
export async function mergeWorktree(
  worktree: Worktree,
  base: string,
  into: Workplace,
): Promise<{ commit: string; files: string[] }> {
  const tip = await tipOf(worktree);
  if (!tip) throw new UsageError(`The branch ${worktree.branch} no longer exists.`);
  return withWorkingFiles(await checkoutOf(into), async (git, ours) => {
    // Both sides get `base` as their only parent, whatever the person or the agent has committed since.
    const sides = [await commit(git, ours, base, "ours"), await commit(git, `${tip}^{tree}`, base, "theirs")];
    const merged = await git("merge-tree", "--write-tree", "--name-only", "--no-messages", ...sides).catch((error) => {
      if (!(error instanceof GitError) || error.status !== CONFLICT) throw error;
      const files = error.output.trim().split("\n").slice(1).join(", ");
      throw new UsageError(
        `The merge has a conflict in ${files}, so nothing was changed. The work stays on its branch: \`git diff ${base} ${worktree.branch}\` shows it.`,
      );
    });
    await git("read-tree", "-m", "-u", ours, merged);
    return { commit: tip, files: await changedFiles(git, ours, merged) };
  });
}
