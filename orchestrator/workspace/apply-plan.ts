import { accessSync, constants, lstatSync, type Stats } from "node:fs";
import { dirname, join, normalize } from "node:path";
import type { ApplyStep } from "../../protocol/file-events.ts";
import { UsageError } from "../../system/errors.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import { EMPTY_FOLDER, filesBelow, fingerprintOf, statsOf } from "./fingerprint.ts";

/** One file or link to add, replace or remove. */
export interface FileChange {
  /** From the folder's root. */
  path: string;
  /** The fingerprint of what the caller found there. */
  before: string | undefined;
  /** A file or link, anywhere, that is what it is to become. With none it is removed. */
  source?: string;
  /** For a file: its permissions. Default: those of the file that it replaces, or else of its source. */
  mode?: number;
  evenIfReadOnly?: boolean;
}

/** The journal keeps a step without these, which matter only until the new content is staged. */
export interface PlannedStep extends ApplyStep {
  source?: string;
  mode?: number;
  owner?: Pick<Stats, "uid" | "gid">;
}

/** Puts changes in an order in which each is one rename. Throws if they would destroy what they do not name. */
export function planSteps(
  root: string,
  changes: FileChange[],
  folderModes?: ReadonlyMap<string, number>,
): PlannedStep[] {
  const steps: PlannedStep[] = [];
  const removals = new Map(changes.flatMap(({ path, before, source }) => (source || !before ? [] : [[path, before]])));
  const made = new Set<string>();
  const foldedRemovals = new Map(removals.keys().map((path) => [path.normalize().toLowerCase(), path]));

  function remove(paths: string[], forWhat: string): void {
    const strangers = paths.filter((path) => !removals.has(path));
    if (strangers.length > 0)
      throw new UsageError(`There is a conflict: ${forWhat} would replace ${namesOf(strangers)}`);
    for (const path of paths) {
      steps.push({ path, before: removals.get(path) });
      removals.delete(path);
    }
  }

  function makeFolder(path: string): void {
    if (path === "." || made.has(path) || statsOf(root, path)?.isDirectory()) return;
    makeFolder(dirname(path));
    if (statsOf(root, path)) remove([path], "a folder");
    steps.push({ path, after: EMPTY_FOLDER, mode: folderModes?.get(path) });
    made.add(path);
  }

  for (const change of changes) {
    const { path, source } = change;
    if (normalize(path) !== path || /^(\/|\.\.?(\/|$))/.test(path))
      throw new Error(`${shownName(path)} is not a path in ${root}`);
    if (!source) continue;
    // Where letter case does not count, the two names are one file.
    const namesake = foldedRemovals.get(path.normalize().toLowerCase());
    if (namesake && removals.has(namesake)) remove([namesake], path);
    makeFolder(dirname(path));
    const old = statsOf(root, path);
    if (old?.isDirectory()) {
      remove(filesBelow(root, path), `the file or link ${shownName(path)}`);
      steps.push({ path, before: EMPTY_FOLDER });
    }
    steps.push({
      path,
      before: old?.isDirectory() ? undefined : change.before,
      ...contentOf(root, source, change, old),
    });
  }
  // Last, so that a file that is moved has its new name before it loses the old.
  remove([...removals.keys()], "");
  return steps;
}

function contentOf(root: string, source: string, { path, mode: given, evenIfReadOnly }: FileChange, old?: Stats) {
  const stats = lstatSync(source);
  const fingerprint = fingerprintOf(dirname(source), source.slice(dirname(source).length + 1));
  // A rename needs only the folder's permission, and would replace a read-only file.
  if (old?.isFile() && !evenIfReadOnly) accessSync(join(root, path), constants.W_OK);
  if (!stats.isFile()) return { source, after: fingerprint };
  const mode = given ?? (old?.isFile() ? old : stats).mode & 0o7777;
  const owner = old?.isFile() ? { uid: old.uid, gid: old.gid } : undefined;
  return { source, mode, owner, after: fingerprint?.replace(/ \d+ /, ` ${mode.toString(8)} `) };
}
