import { cpSync, type Dirent } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { basename, join, relative } from "node:path";
import { UsageError } from "../../../../system/errors.ts";
import { isWithin } from "../../../../system/paths.ts";
import { realPath } from "../../../../system/real-path.ts";

const MAX_MEGABYTES = 500;
const MAX_FILES = 100_000;

/** Counts a package's files, and throws once they are over a limit. */
export function sizeMeter(): (bytes: number) => void {
  let [total, files] = [0, 0];
  return (bytes) => {
    total += bytes;
    if (total > MAX_MEGABYTES * 2 ** 20) throw new UsageError(`The package is over the limit of ${MAX_MEGABYTES} MB.`);
    if (++files > MAX_FILES) throw new UsageError(`The package is over the limit of ${MAX_FILES} files.`);
  };
}

/** For a folder that a program is still writing to. */
export async function checkSize(folder: string): Promise<void> {
  const count = sizeMeter();
  for await (const { path } of entriesBelow(folder)) count((await lstat(path).catch(() => undefined))?.size ?? 0);
}

/** Refuses a package that is too large, or that holds a link to something outside it. */
export async function checkPackage(root: string): Promise<void> {
  const count = sizeMeter();
  const inside = realPath(root);
  for await (const { path, entry } of entriesBelow(root, ".git")) {
    count((await lstat(path)).size);
    const name = relative(root, path);
    if (entry.isSymbolicLink()) {
      if (!isWithin(inside, realPath(path))) throw new UsageError(`${name} is a link that leads out of the package.`);
    } else if (!entry.isFile() && !entry.isDirectory()) throw new UsageError(`${name} is not a regular file.`);
  }
}

/** What is there already stays. */
export function copyFolder(from: string, to: string): void {
  const filter = (path: string) => basename(path) !== ".git";
  cpSync(realPath(from), to, { recursive: true, force: false, verbatimSymlinks: true, filter });
}

async function* entriesBelow(root: string, skipped?: string): AsyncGenerator<{ path: string; entry: Dirent }> {
  const folders = [root];
  for (const folder of folders) {
    // One that has gone meanwhile is empty, and one that cannot be read fails the copy.
    for (const entry of await readdir(folder, { withFileTypes: true }).catch(() => [])) {
      if (entry.name === skipped) continue;
      const path = join(folder, entry.name);
      if (entry.isDirectory()) folders.push(path);
      yield { path, entry };
    }
  }
}
