import { lstatSync, readFileSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { basename, dirname, join, resolve } from "node:path";
import { realPath } from "../../system/real-path.ts";

// The two files by which a checkout and a git folder elsewhere name each other. Git may write either path as a relative one.

/** The git folder that the `.git` file in `root` names. Throws if there is no such file. */
export function linkedGitDir(root: string): string {
  const file = join(root, ".git");
  const named = lstatSync(file).isFile() && /^gitdir: (.*?)\r?\n?$/s.exec(readFileSync(file, "utf8"))?.[1];
  if (!named) throw new Error(`${file} names no git folder`);
  return realPath(resolve(realPath(root), named));
}

/** The `.git` file that a worktree's git folder names. */
export function linkedGitFile(gitDir: string): Promise<string | undefined> {
  return readFile(join(gitDir, "gitdir"), "utf8").then(
    (text) => resolve(gitDir, text.trimEnd()),
    () => undefined,
  );
}

/** The repository's git folders that name the checkout in `root` as theirs. */
export async function gitDirsNaming(repository: string, root: string): Promise<string[]> {
  const folder = join(repository, "worktrees");
  const gitDirs = (await readdir(folder).catch(() => [])).map((name) => join(folder, name));
  const named = await Promise.all(gitDirs.map(linkedGitFile));
  const file = join(realPath(dirname(root)), basename(root), ".git"); // A link in its place may lead to another.
  return gitDirs.filter((_, index) => named[index] === file);
}
