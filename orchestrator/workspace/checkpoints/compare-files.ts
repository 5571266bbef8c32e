import { dirname } from "node:path";
import { isKept, type Transition, type Version } from "../../../protocol/changes.ts";
import { describeGaps } from "../../../state/change-notes.ts";
import { invert } from "../../../state/change-selection.ts";
import { PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { statsOf } from "../fingerprint.ts";
import { GitError } from "../git.ts";
import type { Folder } from "./folder.ts";
import { applyRound, wholeChanges } from "./replay.ts";
import type { CheckpointStore } from "./store.ts";
import { isSame, readVersion, toEntry } from "./versions.ts";

/** A file that a run has changed: as it is now, with the run's work and without. Others' later changes are in all. */
interface Compared {
  /** From the folder's root. */
  path: string;
  now: Version;
  withWork: Version;
  withoutWork: Version;
  /** Whether nothing of the work is in it now. */
  isMissing: boolean;
  /** Whether someone else's changes meet the run's. One of its versions then lacks them. */
  isEntangled?: boolean;
}

/** Whether the run itself may have changed files there in ways that are not on record. */
export const hasUnseenWriters = (run: RunState, { id, worktree }: Folder) =>
  describeGaps(run, undefined, (folder) => folder === id).length > 0 ||
  (run.plan.kind === "workflow" && (run.isolation ? worktree === run.sharedWorktree : id === PERSONS_FOLDER));

/** Holds a folder's files against what these steps made of them. */
export async function compareWithFiles(
  store: CheckpointStore,
  run: RunState,
  folder: Folder,
  steps: Transition[][],
): Promise<Compared[]> {
  const changes = await wholeChanges(store.git, steps);
  const files = new Map<string, Version>();
  for (const change of changes) files.set(change.path, await readNow(store, folder, change));
  const hasDiverged = ({ path, before, after }: Transition) => {
    const now = files.get(path) ?? null;
    return now !== null && isKept(now) && !isSame(now, before) && !isSame(now, after);
  };
  const merged = await compareDiverged(store, files, changes.filter(hasDiverged)).catch((error) => {
    if (error instanceof GitError && error.wasNotStarted) return new Map<string, Compared>(); // A run needs no git.
    throw error;
  });
  const mayBeOwnDoing = hasUnseenWriters(run, folder);
  return changes.map(({ path, before, after }) => {
    const now = files.get(path) ?? null;
    const present = { path, now, withWork: now, withoutWork: before, isMissing: false };
    const isMissing = !isSame(now, after) && (now === null || isSame(now, before));
    const compared =
      merged.get(path) ?? (isMissing ? { path, now, withWork: after, withoutWork: now, isMissing } : present);
    return compared.isMissing && mayBeOwnDoing && !isTouchedSinceStop(run, folder, path) ? present : compared;
  });
}

/** A file that is gone has only the time of the nearest folder that is left. */
export function isTouchedSinceStop(run: RunState, { root }: Folder, path: string): boolean {
  let nearest = path;
  while (nearest !== "." && !statsOf(root, nearest)) nearest = dirname(nearest);
  return (statsOf(root, nearest)?.ctimeMs ?? Infinity) > (run.periods.at(-1)?.end ?? 0);
}

function readNow(store: CheckpointStore, { root }: Folder, { path, before, after }: Transition): Promise<Version> {
  const stored = [before, after].map((version) => toEntry(version).object);
  return readVersion(root, path, store.besides(new Set(stored)));
}

/** For files that someone else has changed. The work is missing from one if to take it back would change nothing. */
async function compareDiverged(store: CheckpointStore, files: Map<string, Version>, changes: Transition[]) {
  const [undone, redone] = [new Map(files), new Map(files)];
  const undoConflicts = await applyRound(store.git, undone, invert(changes));
  const redoConflicts = await applyRound(store.git, redone, changes);
  const compared = new Map<string, Compared>();
  for (const change of changes) {
    const { path, before, after } = change;
    const [now, without, again] = [files.get(path) ?? null, undone.get(path) ?? null, redone.get(path) ?? null];
    const lines = undoConflicts.has(path) ? await compareLines(store, change, now) : undefined;
    const isMissing = lines ? lines !== "present" : isSame(without, now);
    const isEntangled = isMissing ? redoConflicts.has(path) && lines !== "as before" : lines !== undefined;
    const versions = isMissing
      ? { withWork: redoConflicts.has(path) ? after : again, withoutWork: isEntangled ? before : now }
      : { withWork: now, withoutWork: isEntangled ? before : without };
    compared.set(path, { path, now, isMissing, isEntangled, ...versions });
  }
  return compared;
}

/** Where a merge cannot tell: whether a file has any line that a change added, or lacks any that it removed. */
async function compareLines(store: CheckpointStore, { before, after }: Transition, now: Version) {
  const read = async (version: Version) =>
    version === null ? [] : (await store.read(toEntry(version).object)).toString("latin1").split(/\r?\n/);
  const [old, made, found] = await Promise.all([read(before), read(after), read(now)]);
  if (found.join("\n") === old.join("\n")) return "as before"; // But for its line ends.
  const [inOld, inMade, inFound] = [new Set(old), new Set(made), new Set(found)];
  const removed = old.filter((line) => !inMade.has(line));
  const hasAdded = made.some((line) => !inOld.has(line) && inFound.has(line));
  // If it only added lines, and none is there, they may still have been rewritten.
  const isBack =
    removed.length > 0
      ? removed.every((line) => inFound.has(line))
      : Math.abs(found.length - old.length) < Math.abs(found.length - made.length);
  return before !== null && !hasAdded && isBack ? "missing" : "present";
}
