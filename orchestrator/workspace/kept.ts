import { accessSync, constants, existsSync, lstatSync, readdirSync } from "node:fs";
import { cp, mkdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join } from "node:path";
import { namesOf } from "../../system/text/names.ts";
import { type Folders, whereLeftoversGo } from "./closing.ts";
import { statsOf } from "./fingerprint.ts";
import { bytesOf, type Checkout, type Git } from "./git.ts";
import { embed, submoduleGitDir } from "./submodules.ts";
import { tryTo } from "./try-to.ts";
import type { WorkingFiles } from "./working-files.ts";

// The folder that stays with the run, and holds what no commit could take from a worktree.

/** The files of a repository that the agent made or cloned become plain files, and its history is kept apart. */
export async function dissolveInnerRepositories(
  files: WorkingFiles,
  checkout: Checkout,
  folders: Folders,
): Promise<string[]> {
  const { kept } = folders;
  const moved: string[] = [];
  // Where `.git` is a file, the folder is one more checkout of another repository, and is kept whole.
  const find = async () =>
    (await files.untracked()).filter(
      (path) => path.endsWith("/") && statsOf(checkout.root, `${path}.git`)?.isDirectory(),
    );
  for (let inner = await find(); inner.length > 0; inner = await find()) {
    for (const folder of inner) await move(checkout.root, kept, `${folder}.git`);
    moved.push(...inner.map((folder) => `${folder}.git`));
  }
  return moved.length > 0
    ? [`A repository that it made became plain files. The history is ${whereLeftoversGo(folders)}: ${namesOf(moved)}`]
    : [];
}

/** May be called again after a crash. */
export async function keepLeftovers(git: Git, checkout: Checkout, kept: string, paths: string[]): Promise<void> {
  for (const path of paths) {
    const own = path.isWellFormed() && submoduleGitDir(checkout, path);
    if (own) await embed(git, own, join(checkout.root, path));
    await move(checkout.root, kept, path);
  }
}

/** Gives an agent that is continued what it had left. The copies stay where its parent was told that they are. */
export async function restoreLeftovers(kept: string, root: string): Promise<void> {
  if (!existsSync(kept)) return;
  // Only a submodule, which is an empty folder so far, gets its `.git` back.
  const submodules = new Set<string>();
  const filter = (source: string, target: string) => {
    if (basename(source) === ".git") return submodules.has(dirname(target));
    const stats = lstatSync(source);
    if (stats.isDirectory() && existsSync(target) && readdirSync(target).length === 0) submodules.add(target);
    return stats.isSymbolicLink()
      ? !lstatSync(target, { throwIfNoEntry: false })
      : tryTo(() => accessSync(source, constants.R_OK));
  };
  await cp(kept, root, { recursive: true, force: false, verbatimSymlinks: true, preserveTimestamps: true, filter });
}

async function move(root: string, kept: string, path: string): Promise<void> {
  const [source, target] = [bytesOf(join(root, path)), bytesOf(join(kept, path))];
  if (!lstatSync(source, { throwIfNoEntry: false })) return;
  await mkdir(bytesOf(dirname(join(kept, path))), { recursive: true });
  await rm(target, { recursive: true, force: true });
  await rename(source, target);
}
