import { cpSync, type Dirent, existsSync, statSync, unlinkSync } from "node:fs";
import { lstat, readdir } from "node:fs/promises";
import { basename, dirname, join, relative } from "node:path";
import ignore from "ignore";
import { UsageError } from "../../../../system/errors.ts";
import { foldersUpward, isWithin } from "../../../../system/paths.ts";
import { realPath } from "../../../../system/real-path.ts";
import { isPrivate } from "../../admission.ts";
import { readText } from "../../files.ts";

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
  const [link] = await linksOutOf(root);
  if (link) throw leadsOut(root, link);
}

/**
 * Copies a package from among the files of its source in `top`. A link to another of those becomes a copy. Returns the
 * links that it leaves out: those that git ignores, as in a Python environment.
 */
export async function copyPackage(root: string, top: string, to: string): Promise<string[]> {
  const count = sizeMeter();
  const links = await linksOutOf(root, count);
  const { ignored = [], shared = [] } = Object.groupBy(links, (link) => (isIgnored(link, top) ? "ignored" : "shared"));
  for (const link of shared) {
    const [inside, target] = [realPath(top), realPath(link)];
    if (!isWithin(inside, target) || !existsSync(target) || isPrivate(relative(inside, target)))
      throw leadsOut(root, link);
    count(statSync(target).size);
    await linksOutOf(target, count);
  }
  copyFolder(root, to);
  for (const link of links) {
    const copy = join(to, relative(root, link));
    unlinkSync(copy);
    if (shared.includes(link)) copyFolder(link, copy);
  }
  return ignored.map((link) => join(to, relative(root, link)));
}

/** What is there already stays. */
export function copyFolder(from: string, to: string): void {
  const filter = (path: string) => basename(path) !== ".git";
  cpSync(realPath(from), to, { recursive: true, force: false, verbatimSymlinks: true, filter });
}

const leadsOut = (root: string, link: string) =>
  new UsageError(`${relative(root, link)} is a link that leads out of the package.`);

async function linksOutOf(root: string, count = sizeMeter()): Promise<string[]> {
  const inside = realPath(root);
  const links: string[] = [];
  for await (const { path, entry } of entriesBelow(root, ".git")) {
    count((await lstat(path)).size);
    if (entry.isSymbolicLink()) {
      if (!isWithin(inside, realPath(path))) links.push(path);
    } else if (!entry.isFile() && !entry.isDirectory())
      throw new UsageError(`${relative(root, path)} is not a regular file.`);
  }
  return links;
}

function isIgnored(path: string, top: string): boolean {
  return foldersUpward(dirname(path)).some((folder) => {
    const rules = join(folder, ".gitignore");
    return isWithin(top, folder) && existsSync(rules) && ignore().add(readText(rules)).ignores(relative(folder, path));
  });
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
