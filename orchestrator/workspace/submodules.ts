import { readdirSync } from "node:fs";
import { cp, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import { realPath } from "../../system/real-path.ts";
import type { Checkout, Git } from "./git.ts";
import { linkedGitDir } from "./git-links.ts";

/** Names that stand for what a submodule has beyond a fresh checkout: files, and commits that no remote has. */
export async function changesInSubmodule(anywhere: Git, checkout: Checkout, path: string): Promise<string[]> {
  const root = join(checkout.root, path);
  const gitDir = submoduleGitDir(checkout, path);
  // Git is not run on a git folder that the agent could write: its settings can name programs.
  if (!gitDir) return readdirSync(root);
  const git = anywhere.inCheckout({ root, gitDir });
  const status = await git.records("status", "-z", "--porcelain", "--no-renames", "--ignored", "--untracked-files=all");
  const made = (await git.lines("reflog", "--all", "--format=%H %gs")).filter(
    (line) => !/^\S+ (clone|checkout|fetch|reset|branch)\b/.test(line),
  );
  return [...status.map((record) => record.slice("XY ".length)), ...made.map((line) => line.split(" ", 1).join())];
}

/** Where git itself put a submodule's git folder, which is inside the worktree's own. */
export function submoduleGitDir({ root, gitDir }: Checkout, path: string): string | undefined {
  try {
    const named = linkedGitDir(join(root, path));
    return named.startsWith(`${realPath(gitDir)}/`) ? named : undefined;
  } catch {
    return undefined;
  }
}

/** Makes a submodule a repository that stands alone. */
export async function embed(git: Git, gitDir: string, root: string): Promise<void> {
  const copy = join(root, ".git-copy");
  await cp(gitDir, copy, { recursive: true });
  await git.from("/").run("config", "--file", join(copy, "config"), "--replace-all", "core.worktree", "..");
  await rm(join(root, ".git"));
  await rename(copy, join(root, ".git"));
}
