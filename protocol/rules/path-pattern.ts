import { join, relative, resolve } from "node:path";
import picomatch from "picomatch";
import { expandHome, findCheckout, isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { timeBox } from "../../system/time-box.ts";
import { type Copies, toOriginal } from "../copies.ts";

/** Where a call is made. `project` is the person's own, also for an agent in a worktree. */
export interface Where {
  cwd: string;
  /** The run's folder or that of a batch's task, where `cwd` is another: what a model names moves no rule. */
  baseFolder?: string;
  project: string;
  copies?: Copies;
}

export interface PathContext {
  cwd: string;
  baseFolder: string;
  /** The person's folders that a relative pattern starts from. */
  roots: string[];
  /** Rules speak of the person's files, and a copy of one is judged as that file. */
  toOriginal(path: string): string;
  copyFolders: string[];
  /** Each anchored pattern's folders and the rest of it, because a search asks about every file. */
  anchors: Map<string, { folders: string[]; glob: string }>;
}

const GLOB_OPTIONS = { dot: true, nonegate: true, nocase: process.platform === "darwin" };

/** The library takes for ever over some patterns with many stars in one name, or with a run of backslashes. */
const MAY_NOT_END = /\\\\|(\*[^/*]+){3}|(\*\*\/.*){4}/;
const MAX_MATCH_MS = 1000;

/** One for each rule, because a search asks about every file. */
const matchers = new Map<string, picomatch.Matcher>();

export function pathContextOf({
  cwd,
  baseFolder = cwd,
  project,
  copies = { folders: [], originalCwd: cwd },
}: Where): PathContext {
  const originalCwd = realPath(copies.originalCwd);
  return {
    cwd: realPath(cwd),
    baseFolder: realPath(baseFolder),
    roots: [...new Set([realPath(project), findCheckout(originalCwd) ?? originalCwd, originalCwd])],
    toOriginal: toOriginal(copies),
    copyFolders: copies.folders,
    anchors: new Map(),
  };
}

/** As in `.gitignore`: a name matches at any depth, a pattern with a slash is anchored, a folder covers its contents. */
export function matchesPath(pattern: string, given: string, paths: PathContext): boolean {
  const { roots, toOriginal } = paths;
  const path = toOriginal(given);
  if (!isAnchored(pattern)) {
    const root = roots.find((folder) => isWithin(folder, path)) ?? "/";
    return matchesBelow(root, `**/${pattern}`, path);
  }
  const { folders, glob } = anchorOf(pattern, paths);
  return folders.some((folder) => matchesBelow(folder, glob, path));
}

/** Whether a pattern could match anything in or below a folder. No pattern is every file. */
export function reachesInto(pattern: string | undefined, given: string, paths: PathContext): boolean {
  if (pattern === undefined || !isAnchored(pattern)) return true;
  return [resolve(given), realPath(given)].some((name) => {
    const folder = paths.toOriginal(name);
    return (
      paths.copyFolders.some((copies) => isWithin(folder, copies)) ||
      anchorOf(pattern, paths).folders.some((anchor) => isWithin(folder, anchor) || isWithin(anchor, folder))
    );
  });
}

function anchorOf(
  pattern: string,
  { baseFolder, roots, anchors, toOriginal }: PathContext,
): { folders: string[]; glob: string } {
  const known = anchors.get(pattern);
  if (known) return known;
  const names = expandHome(pattern).split("/");
  const firstGlob = names.findIndex((name) => /[*?[{]/.test(name));
  const glob = firstGlob === -1 ? "" : names.splice(firstGlob).join("/");
  const start = `${names.join("/")}/`;
  // One leading slash is the project folder in `.gitignore` and in Claude Code, and the root everywhere else.
  const folders = /^(~|\/\/)/.test(pattern) && names[0] === "" ? [] : roots.map((root) => join(root, start));
  if (names[0] === "") folders.push(resolve(start));
  else folders.push(join(toOriginal(baseFolder), start)); // A task of a batch may have a working folder of its own.
  const anchor = { folders: [...new Set([...folders, ...folders.map(realPath)])], glob };
  anchors.set(pattern, anchor);
  return anchor;
}

export function isAnchored(pattern: string): boolean {
  return /\/.|^[.~]\/?$/.test(pattern.replace(/^\*\*\//, ""));
}

function matchesBelow(folder: string, pattern: string, path: string): boolean {
  if (!isWithin(folder, path)) return false;
  // Brackets are common in folders' names, and picomatch would read them as a group.
  const glob = pattern.replace(/\/$/, "").replace(/[()]/g, "\\$&");
  const matches = () => glob === "" || glob === "**" || matcherOf(glob)(relative(folder, path));
  if (!MAY_NOT_END.test(glob)) return matches();
  return timeBox(MAX_MATCH_MS, matches, `A rule's pattern cannot be checked, so the call is denied: ${pattern}`);
}

function matcherOf(glob: string): picomatch.Matcher {
  const matcher = matchers.get(glob) ?? picomatch([glob, `${glob}/**`], GLOB_OPTIONS);
  matchers.set(glob, matcher);
  return matcher;
}
