import { existsSync } from "node:fs";
import { dirname, join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { expandHome } from "../../protocol/home.ts";
import { isWithin, realPath } from "../real-path.ts";

export interface Place {
  cwd: string;
  /** The folders that a relative pattern starts from. */
  roots: string[];
}

const GLOB_OPTIONS = { dot: true, nonegate: true, nocase: process.platform === "darwin" };

/** One for each rule, because a search asks about every file. */
const matchers = new Map<string, picomatch.Matcher>();

/** In a worktree, the worktree's top stands for the project folder. */
export function placeOf(where: { cwd: string; project: string; copies?: string[] }): Place {
  const cwd = realPath(where.cwd);
  const copies = where.copies?.map(realPath) ?? [];
  return { cwd, roots: [...new Set([realPath(where.project), checkoutOf(cwd) ?? cwd, cwd, ...copies])] };
}

/** As in `.gitignore`: a name matches at any depth, a pattern with a slash is anchored, a folder covers its contents. */
export function matchesPath(pattern: string, path: string, { roots }: Place): boolean {
  if (!isAnchored(pattern)) {
    const root = roots.find((folder) => isWithin(folder, path)) ?? "/";
    return matchesBelow(root, `**/${pattern}`, path);
  }
  const names = expandHome(pattern).split("/");
  const firstGlob = names.findIndex((name) => /[*?[{]/.test(name));
  const glob = firstGlob === -1 ? "" : names.splice(firstGlob).join("/");
  const start = `${names.join("/")}/`;
  // One leading slash is the project folder in `.gitignore` and in Claude Code, and the root everywhere else.
  const folders = roots.map((root) => join(root, start));
  if (names[0] === "") folders.push(resolve(start));
  return folders.some((folder) => matchesBelow(folder, glob, path) || matchesBelow(realPath(folder), glob, path));
}

export function isAnchored(pattern: string): boolean {
  return /\/.|^[.~]\/?$/.test(pattern.replace(/^\*\*\//, ""));
}

function matchesBelow(folder: string, pattern: string, path: string): boolean {
  if (!isWithin(folder, path)) return false;
  // Brackets are common in folders' names, and picomatch would read them as a group.
  const glob = pattern.replace(/\/$/, "").replace(/[()]/g, "\\$&");
  return glob === "" || glob === "**" || matcherOf(glob)(relative(folder, path));
}

function matcherOf(glob: string): picomatch.Matcher {
  const matcher = matchers.get(glob) ?? picomatch([glob, `${glob}/**`], GLOB_OPTIONS);
  matchers.set(glob, matcher);
  return matcher;
}

function checkoutOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === "/" ? undefined : checkoutOf(dirname(folder));
}
