import { lstatSync } from "node:fs";
import { join } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/events.ts";
import { realPath } from "../settings/places.ts";
import { changedFiles, type Git, mergeTrees, untrackedFiles, withWorkingFiles } from "./git.ts";
import { checkoutOf, tipOf, type Workplace } from "./worktree.ts";

/**
 * Applies what a branch has changed since `base` to a workplace's files, unless that touches a `frozen` path. The merge
 * is made among git's objects first, so a conflict changes nothing, and the same merge again changes nothing more.
 */
export async function mergeWorktree(
  worktree: Worktree & { files?: string[] },
  base: string,
  into: Workplace,
  frozen: string[] = [],
): Promise<{ commit: string; files: string[] }> {
  // An agent that has undone all its work has no branch, but the undoing is still to be merged.
  const tip = worktree.files?.length === 0 ? worktree.base : await tipOf(worktree);
  if (!tip) throw new UsageError(`The branch ${worktree.branch} no longer exists.`);
  const refusal = (reason: string) =>
    new UsageError(
      `${reason}, so nothing was changed. The work stays on its branch: \`git diff ${base} ${worktree.branch}\` shows it.`,
    );
  const checkout = await checkoutOf(into);
  return withWorkingFiles(checkout, async (git) => {
    await addIgnoredFilesInTheWay(git, checkout.root, await changedFiles(git, base, tip));
    const ours = await git("write-tree");
    const merged = await mergeTrees(git, base, [ours, `${tip}^{tree}`]);
    if ("conflicts" in merged) throw refusal(`The merge has a conflict in ${merged.conflicts.join(", ")}`);
    const files = await changedFiles(git, ours, merged.tree);
    const [root, closed] = [realPath(checkout.root), frozen.map((path) => `${realPath(path)}/`)];
    const barred = files.find((file) => closed.some((path) => path.startsWith(`${join(root, file)}/`)));
    if (barred) throw refusal(`The sandbox keeps ${barred} read-only`);
    await git("read-tree", "-m", "-u", ours, merged.tree);
    return { commit: tip, files };
  });
}

/** Git overwrites an ignored file without a word. Once it is in the scratch index, it makes a conflict like any other. */
async function addIgnoredFilesInTheWay(git: Git, root: string, incoming: string[]): Promise<void> {
  const ignored = new Set((await untrackedFiles(git, "--ignored", "--directory")).map((path) => join(path, ".")));
  const inTheWay = new Set<string>();
  for (const file of incoming) {
    let [path, isIgnored] = ["", false];
    for (const name of file.split("/")) {
      path = join(path, name);
      isIgnored ||= ignored.has(path);
      if (!isIgnored) continue;
      const found = lstatSync(join(root, path), { throwIfNoEntry: false });
      if (found && (path === file || !found.isDirectory())) inTheWay.add(`:(literal)${path}`);
      if (!found?.isDirectory()) break;
    }
  }
  if (inTheWay.size > 0) await git("add", "--force", "--", ...inTheWay);
}
