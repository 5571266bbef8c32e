import { type Dirent, lstatSync, readdirSync, type Stats } from "node:fs";
import { join, relative } from "node:path";
import { namesOf } from "../../system/text/names.ts";
import { type Closing, whereLeftoversGo } from "./closing.ts";
import { fingerprintOf } from "./fingerprint.ts";
import { bytesOf, type Checkout } from "./git.ts";
import { noteTime, readNote } from "./notes.ts";
import { changesInSubmodule } from "./submodules.ts";
import { pathsBetween } from "./trees.ts";
import { tryTo } from "./try-to.ts";
import type { WorkingFiles } from "./working-files.ts";

// What lies in a worktree that no commit can take.

/** From this many files on, a folder that a tool can make again is not worth its room. */
const MAX_CACHE_FILES = 1000;
const CACHE = /^(.*?node_modules)\/|^(.*)\/(?:CACHEDIR\.TAG|pyvenv\.cfg)$/;

export function stampOf({ root }: Checkout, path: string): string {
  const stats = lstatSync(bytesOf(join(root, path)), { throwIfNoEntry: false });
  return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "gone";
}

/** For each such file or submodule, something that changes when it does. It follows a `read` of the files. */
export async function stampsOf(files: WorkingFiles, checkout: Checkout): Promise<[path: string, stamp: string][]> {
  const refused = [...(await files.untracked("--ignored")), ...(await files.untracked()), ...files.unreadable];
  const loose = new Set(refused.map((path) => path.replace(/\/$/, "")));
  const histories = gitFoldersIn(checkout.root, ".", new Set([...loose, ...files.submodules, ".git"]));
  const stamps = [...loose, ...histories].map((path): [string, string] => [path, stampOf(checkout, path)]);
  for (const path of files.submodules) {
    const changes = await changesInSubmodule(files.git, checkout, path);
    if (changes.length > 0)
      stamps.push([path, changes.map((change) => `${change} ${stampOf(checkout, join(path, change))}`).join()]);
  }
  return stamps;
}

/** Git lists nothing that has the name `.git`, even where that is no repository. */
function gitFoldersIn(root: string, folder: string, except: Set<string>): string[] {
  let entries: Dirent[] = [];
  tryTo(() => {
    entries = readdirSync(join(root, folder), { withFileTypes: true });
  });
  return entries.flatMap((entry) => {
    const path = join(folder, entry.name);
    if (except.has(path)) return [];
    return entry.name === ".git" ? path : entry.isDirectory() ? gitFoldersIn(root, path, except) : [];
  });
}

/** Files that the agent has changed in a way that git takes for none: in mode or line endings, or in what a filter drops. */
async function changedUnnoticed(files: WorkingFiles, checkout: Checkout, tree: string): Promise<string[]> {
  const [{ git }, start] = [files, await readNote(checkout, "start")];
  if (!start) return [];
  const since = Math.max(noteTime(checkout, "start"), noteTime(checkout, "set-up-stamps"));
  const noticed = new Set(await pathsBetween(git, start.commit, tree));
  const touched = (await git.records("ls-tree", "-r", "-z", "--name-only", tree)).filter((path) => {
    if (noticed.has(path) || !path.isWellFormed() || files.unreadable.includes(path)) return false;
    let stats: Stats | undefined;
    tryTo(() => {
      stats = lstatSync(join(checkout.root, path));
    });
    return stats?.isFile() && stats.ctimeMs >= since;
  });
  const fresh = await files.checkOut(tree, touched);
  return touched.filter((path) => fingerprintOf(fresh, path) !== fingerprintOf(checkout.root, path));
}

/** `tree` is what was read of the files. `written` are those that the agent's own tools wrote, by their real paths. */
export async function findLeftovers(
  files: WorkingFiles,
  checkout: Checkout,
  { tree, ...closing }: Closing & { tree: string },
) {
  const { written, worktree, kept } = closing;
  const where = whereLeftoversGo(closing);
  const unnoticed = await changedUnnoticed(files, checkout, tree);
  const bySetUp = new Map(await readNote(checkout, "set-up-stamps"));
  const all = (await stampsOf(files, checkout)).flatMap(([path, stamp]) => (bySetUp.get(path) === stamp ? [] : path));
  const byHand = new Set(written.map((path) => relative(checkout.root, path)));
  const caches = [
    ...new Set([...all, ...bySetUp.keys()].flatMap((path) => CACHE.exec(path)?.slice(1).find(Boolean) ?? [])),
  ];
  const cacheOf = (path: string) =>
    byHand.has(path) ? undefined : caches.find((cache) => path.startsWith(`${cache}/`));
  const groups = [...Map.groupBy(all, cacheOf)];
  const dropped = groups.flatMap(([cache, paths]) => (cache && paths.length > MAX_CACHE_FILES ? cache : []));
  const paths = groups.flatMap(([cache, paths]) => (cache && dropped.includes(cache) ? [] : paths));

  const rank = (path: string) => (byHand.has(path) ? 0 : cacheOf(path) ? 2 : 1);
  const { submodule = [], other = [] } = Object.groupBy(paths, (path) =>
    files.submodules.includes(path) ? "submodule" : "other",
  );
  const notes = [
    submodule.length > 0 &&
      `No merge brings what it changed inside a submodule. Each is ${worktree.isPooled ? where : `kept whole, with its commits, in ${kept}`}: ${namesOf(submodule)}`,
    other.length > 0 &&
      `Files that git ignores or cannot take are in no commit and no merge. They are ${where}: ${namesOf(other.sort((a, b) => rank(a) - rank(b)))}`,
    unnoticed.length > 0 &&
      `Git records no change in these files, whose mode, line endings or filtered lines it changed. They are ${where}: ${namesOf(unnoticed)}`,
    dropped.length > 0 && `Installed packages and build caches were removed with the worktree: ${namesOf(dropped)}`,
  ];
  return { paths: [...paths, ...unnoticed], notes: notes.filter((note) => note !== false) };
}
