import { execFile } from "node:child_process";
import { type Dirent, statSync } from "node:fs";
import { readdir, readFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import ignore, { type Ignore } from "ignore";
import { withoutKeys } from "../../settings/models/provider-keys.ts";
import { pathFrom } from "../../settings/paths.ts";

const MAX_MATCHES = 50;
const FRESH_MS = 5000;
const GIT = { timeout: 3000, maxBuffer: 64 * 1024 * 1024 };
const WALK = { maxPaths: 20_000, maxMs: 500 };

/** Completes a path from the files below one folder. One listing serves all the keys of a word. */
export class PathFinder {
  readonly #cwd: string;
  readonly #env: NodeJS.ProcessEnv;
  #listing?: Promise<string[]>;

  constructor(cwd: string, env: NodeJS.ProcessEnv) {
    this.#cwd = cwd;
    this.#env = env;
  }

  async find(written: string): Promise<string[]> {
    const query = written === "~" ? "~/" : written;
    const folder = query.slice(0, query.lastIndexOf("/") + 1);
    const matches = /^(~|\.\.?)?\//.test(query) ? [] : best(await this.#all(), query);
    if (matches.length > 0 || !folder) return matches;
    // Whoever types the name of a folder that is elsewhere, or ignored, means it.
    const path = pathFrom(this.#cwd, folder, this.#env);
    const names = (await entriesOf(path)).map((entry) => entry.name + (leadsToFolder(entry) ? "/" : ""));
    return best(names, query.slice(folder.length)).map((name) => folder + name);
  }

  #all(): Promise<string[]> {
    this.#listing ??= this.#askGit()
      .catch(() => walk(this.#cwd))
      .finally(() => setTimeout(() => (this.#listing = undefined), FRESH_MS).unref());
    return this.#listing;
  }

  async #askGit(): Promise<string[]> {
    const list = async (...options: string[]) => {
      const args = ["-c", "core.fsmonitor=false", "ls-files", "-z", ...options];
      const env = withoutKeys(this.#env, []);
      return (await promisify(execFile)("git", args, { ...GIT, cwd: this.#cwd, env })).stdout.split("\0");
    };
    const [files, deleted] = await Promise.all([list("--cached", "--others", "--exclude-standard"), list("--deleted")]);
    const paths = new Set(files);
    for (const path of deleted) paths.delete(path);
    if (paths.size === 0) throw new Error("the folder itself may be ignored");
    // What is added is visited in its turn, and so adds the folder above it.
    for (const path of paths) paths.add(path.slice(0, path.lastIndexOf("/", path.length - 2) + 1));
    paths.delete("");
    return [...paths];
  }
}

/** The shallowest come first, so a tree that is too large loses only its depths. */
async function walk(root: string): Promise<string[]> {
  const deadline = performance.now() + WALK.maxMs;
  const paths: string[] = [];
  const queue: { folder: string; above: { base: string; rules: Ignore }[] }[] = [{ folder: "", above: [] }];
  for (const { folder, above } of queue) {
    if (paths.length > WALK.maxPaths || (folder && performance.now() > deadline)) break;
    const entries = await entriesOf(join(root, folder));
    const hasRules = entries.some((entry) => entry.name === ".gitignore" && entry.isFile());
    const text = hasRules && (await readFile(join(root, folder, ".gitignore"), "utf8").catch(() => ""));
    const all = text ? [...above, { base: folder, rules: ignore({ allowRelativePaths: true }).add(text) }] : above;
    for (const entry of entries) {
      const path = folder + entry.name + (entry.isDirectory() ? "/" : "");
      if (/^(\.git|node_modules)$/.test(entry.name)) continue;
      if (all.some(({ base, rules }) => rules.ignores(path.slice(base.length)))) continue;
      paths.push(path);
      if (entry.isDirectory()) queue.push({ folder: path, above: all });
    }
  }
  return paths;
}

const entriesOf = (folder: string): Promise<Dirent[]> => readdir(folder, { withFileTypes: true }).catch(() => []);

function leadsToFolder(entry: Dirent): boolean {
  try {
    return entry.isSymbolicLink() ? statSync(join(entry.parentPath, entry.name)).isDirectory() : entry.isDirectory();
  } catch {
    return false;
  }
}

function best(paths: string[], query: string): string[] {
  const wanted = query.toLowerCase();
  const ranked = paths.flatMap((path) => {
    const rank = rankOf(path.toLowerCase(), wanted);
    return rank === undefined ? [] : { path, rank: rank + (/(^|\/)\./.test(path.slice(query.length)) ? 0.5 : 0) };
  });
  ranked.sort((a, b) => a.rank - b.rank || (wanted && a.path.length - b.path.length) || (a.path < b.path ? -1 : 1));
  return ranked.slice(0, MAX_MATCHES).map(({ path }) => path);
}

/** Lower is better: the rest of a name, a name that begins so, any part of a path, and last its letters in order. */
function rankOf(path: string, wanted: string): number | undefined {
  const name = path.lastIndexOf("/", path.length - 2) + 1;
  if (wanted === "" || wanted.endsWith("/")) return name === wanted.length && path.startsWith(wanted) ? 0 : undefined;
  if (path.startsWith(wanted) && name <= wanted.length) return 0;
  if (path.startsWith(wanted, name)) return 1;
  if (path.includes(wanted)) return 2;
  let at = -1;
  return [...wanted].every((letter) => {
    at = path.indexOf(letter, at + 1);
    return at !== -1;
  })
    ? 3
    : undefined;
}
