import { accessSync, constants, existsSync, lstatSync, readdirSync, readFileSync } from "node:fs";
import { chmod, cp, lstat, mkdir, readdir, rename, rm } from "node:fs/promises";
import { basename, dirname, join, relative, resolve } from "node:path";
import { realPath } from "../settings/places.ts";
import { attempt } from "./apply-steps.ts";
import { bytesOf, type Checkout, type Git } from "./git.ts";
import { namesOf } from "./names.ts";
import { readNote } from "./notes.ts";
import type { WorkingFiles } from "./working-files.ts";

// What lies in a worktree that no commit can take. It is moved to a folder that stays with the run.

/** From this many files on, a folder that a tool can make again is not worth its room. */
const MAX_CACHE_FILES = 1000;
const CACHE = /^(.*?node_modules)\/|^(.*)\/(?:CACHEDIR\.TAG|pyvenv\.cfg)$/;

/** For each such file or submodule, something that changes when it does. */
export async function stampsOf(files: WorkingFiles, checkout: Checkout): Promise<[path: string, stamp: string][]> {
  const stampOf = (path: string) => {
    const stats = lstatSync(bytesOf(join(checkout.root, path)), { throwIfNoEntry: false });
    return stats ? `${stats.ino} ${stats.size} ${stats.mtimeMs}` : "gone";
  };
  const loose = [...(await files.ignored()), ...files.unreadable].map((path) => path.replace(/\/$/, ""));
  const stamps = loose.map((path): [string, string] => [path, stampOf(path)]);
  for (const path of files.submodules) {
    const changes = await changesInSubmodule(files.git, checkout, path);
    if (changes.length > 0)
      stamps.push([path, changes.map((change) => `${change} ${stampOf(join(path, change))}`).join()]);
  }
  return stamps;
}

/** `written` are the files that the agent's own tools wrote, by their real paths. */
export async function findLeftovers(files: WorkingFiles, checkout: Checkout, kept: string, written: string[]) {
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
      `No merge brings what it changed inside a submodule. Each is kept whole, with its commits, in ${kept}: ${namesOf(submodule)}`,
    other.length > 0 &&
      `Files that git ignores or cannot read are in no commit and no merge. They are kept in ${kept}: ${namesOf(other.sort((a, b) => rank(a) - rank(b)))}`,
    dropped.length > 0 && `Installed packages and build caches were removed with the worktree: ${namesOf(dropped)}`,
  ];
  return { paths, notes: notes.filter((note) => note !== false) };
}

/** The files of a repository that the agent made or cloned become plain files, and its history is kept apart. */
export async function dissolveInnerRepositories(
  files: WorkingFiles,
  checkout: Checkout,
  kept: string,
): Promise<string[]> {
  const moved: string[] = [];
  for (let inner = await files.innerRepositories(); inner.length > 0; inner = await files.innerRepositories()) {
    for (const folder of inner) await move(checkout.root, kept, `${folder}.git`);
    moved.push(...inner.map((folder) => `${folder}.git`));
  }
  return moved.length > 0
    ? [`A repository that it made became plain files. The history is kept in ${kept}: ${namesOf(moved)}`]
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
      : attempt(() => accessSync(source, constants.R_OK));
  };
  await cp(kept, root, { recursive: true, force: false, verbatimSymlinks: true, preserveTimestamps: true, filter });
}

/** Go's module cache, for one, is made of folders that even their owner may not change. */
export async function openFolders(folder: string): Promise<void> {
  const { mode } = await lstat(folder);
  if ((mode & 0o700) !== 0o700) await chmod(folder, mode | 0o700);
  for (const entry of await readdir(folder, { withFileTypes: true }))
    if (entry.isDirectory()) await openFolders(join(folder, entry.name)).catch(() => {}); // It may be another user's.
}

export async function removeFolder(folder: string): Promise<void> {
  await rm(folder, { recursive: true, force: true }).catch(async () => {
    await openFolders(folder);
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  });
}

async function move(root: string, kept: string, path: string): Promise<void> {
  const [source, target] = [bytesOf(join(root, path)), bytesOf(join(kept, path))];
  if (!lstatSync(source, { throwIfNoEntry: false })) return;
  await mkdir(bytesOf(dirname(join(kept, path))), { recursive: true });
  await rm(target, { recursive: true, force: true });
  await rename(source, target);
}

/** Names that stand for what a submodule has beyond a fresh checkout: files, and commits that no remote has. */
async function changesInSubmodule(anywhere: Git, checkout: Checkout, path: string): Promise<string[]> {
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
function submoduleGitDir({ root, gitDir }: Checkout, path: string): string | undefined {
  const link = join(root, path, ".git");
  let named: string | undefined;
  attempt(() => {
    named = lstatSync(link).isFile() ? /^gitdir: (.*)/.exec(readFileSync(link, "utf8"))?.[1] : undefined;
  });
  const real = named && realPath(resolve(root, path, named));
  return real?.startsWith(`${realPath(gitDir)}/`) ? real : undefined;
}

/** Makes a submodule a repository that stands alone. */
async function embed(git: Git, gitDir: string, root: string): Promise<void> {
  const copy = join(root, ".git-copy");
  await cp(gitDir, copy, { recursive: true });
  await git.from("/").run("config", "--file", join(copy, "config"), "--replace-all", "core.worktree", "..");
  await rm(join(root, ".git"));
  await rename(copy, join(root, ".git"));
}
