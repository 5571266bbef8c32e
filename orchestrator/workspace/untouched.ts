import type { Closing } from "./closing.ts";
import type { Git } from "./git.ts";

/**
 * Whether a pool's worktree is just as it was opened. Every task of a pool's batch has one, and to commit it takes some
 * thirty gits. A command can do much that `git status` does not show, so this is only for agents that ran none.
 */
export async function isUntouched(git: Git, { worktree, hasOnlyRead }: Closing): Promise<boolean> {
  const { isPooled, closed, merges, base } = worktree;
  if (!isPooled || !hasOnlyRead || closed || merges.length > 0) return false;
  // A hook may have changed it all the same.
  const all = ["--show-stash", "--ignored", "--untracked-files=normal", "--ignore-submodules=none"];
  const status = await git.run("status", "--porcelain=v2", "--branch", ...all);
  return status === `# branch.oid ${base}\n# branch.head (detached)`;
}
