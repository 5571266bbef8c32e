import { existsSync } from "node:fs";
import { join } from "node:path";
import { isKept, type Transition, toEventFields, UNKEPT, type Version } from "../../../protocol/changes.ts";
import { changesInEffect, invert, narrow, type Selected } from "../../../state/change-selection.ts";
import { netFiles, PERSONS_FOLDER } from "../../../state/changes.ts";
import type { Change } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { GitError } from "../git.ts";
import { folderNamed, fromProject } from "./folder.ts";
import { keptSteps } from "./kept-steps.ts";
import { applyRound, wholeChanges } from "./replay.ts";
import { blobIdOf, type CheckpointStore } from "./store.ts";
import { applyRounds } from "./undo.ts";
import { readVersion, toEntry } from "./versions.ts";

// Work that the record has and the person's files have not: after a `git stash`, say, or in a fresh clone.

/** A file that a run has changed, as it is with the run's work and without. Others' later changes are in both. */
interface Compared {
  path: string;
  withWork: Version;
  withoutWork: Version;
  /** Whether nothing of the work is in it now. */
  isMissing: boolean;
}

export interface MissingWork {
  /** From the project folder. */
  paths: string[];
  /** Those whose content the checkpoints have. */
  restorable: string[];
  restore(signal: AbortSignal): Promise<void>;
  /** Records that the person has taken it back, which the agents are then told. */
  accept(): void;
}

export async function findMissingWork(store: CheckpointStore, writer: RunWriter): Promise<MissingWork> {
  const { state } = writer;
  const folder = folderNamed(state, PERSONS_FOLDER);
  const changes = changesInEffect(state).changes.filter(({ change }) => !mayFollowCrash(change));
  const { steps, unkept } = keptSteps(
    folder,
    changes.map(({ transitions }) => transitions),
  );
  const missing = (await compareWithFiles(store, folder.root, steps))
    .filter(({ isMissing }) => isMissing)
    .map(({ path, withWork, withoutWork }) => ({ path, before: withoutWork, after: withWork }));
  const gone = netFiles(unkept).filter(
    ({ path, change }) => change !== "deleted" && !existsSync(join(folder.project, path)),
  );
  const named = missing.map((each) => ({ ...each, path: fromProject(folder, each.path) }));
  const paths = [...named, ...gone].map(({ path }) => path);
  return {
    paths,
    restorable: named.map(({ path }) => path),
    async restore(signal) {
      await applyRounds(store, writer, [missing], () => ({ type: "changes.redone", by: "person", of: [] }), signal);
    },
    accept() {
      const removals = gone.map(({ path }) => ({ path, before: UNKEPT, after: null }));
      const fields = toEventFields([...invert(named), ...removals]);
      writer.record({ type: "changes.undone", by: "person", ...partOf(changes, new Set(paths)), ...fields });
    },
  };
}

/** A call that was open at a crash gets all that has happened to the folder since, the loss of its files too. */
const mayFollowCrash = (change: Change) =>
  change.type === "files.changed" && change.maybePerson && !change.candidates?.some(({ background }) => background);

function partOf(changes: Selected[], paths: Set<string>) {
  const meant = narrow(changes, (_, path) => paths.has(path)).map(({ change }) => change);
  const except = new Set(meant.flatMap(({ files }) => files.flatMap(({ path }) => (paths.has(path) ? [] : path))));
  return { of: meant.map(({ seq }) => seq), except: [...except] };
}

/** Each file that the steps change, by its path from `root`. */
export async function compareWithFiles(
  store: CheckpointStore,
  root: string,
  steps: Transition[][],
): Promise<Compared[]> {
  const compared: Compared[] = [];
  for (const change of await wholeChanges(store.git, steps)) {
    const { path, before, after } = change;
    const known = [before, after].map((version) => toEntry(version).object);
    const add = async (content: Buffer) => (known.includes(blobIdOf(content)) ? blobIdOf(content) : store.add(content));
    const now = await readVersion(root, path, { add });
    const undone = await undoneFrom(store, now, change);
    const isMissing = !isSame(now, after) && (now === null || isSame(undone, now));
    const withWork =
      isMissing && !isSame(now, before) && now !== null
        ? await undoneFrom(store, now, { path, before: after, after: before })
        : after;
    compared.push(
      isMissing
        ? { path, isMissing, withWork, withoutWork: now }
        : { path, isMissing, withWork: now, withoutWork: undone },
    );
  }
  return compared;
}

/** `now` without one change. Where the two cannot be parted, it is the version before that change. */
async function undoneFrom(store: CheckpointStore, now: Version, { path, before, after }: Transition): Promise<Version> {
  if (isSame(now, before) || isSame(now, after) || !isKept(now)) return before;
  const files = new Map([[path, now]]);
  try {
    const conflicts = await applyRound(store.git, files, [{ path, before: after, after: before }]);
    return conflicts.size > 0 ? before : (files.get(path) ?? null);
  } catch (error) {
    if (error instanceof GitError && error.wasNotStarted) return before; // A run needs no git.
    throw error;
  }
}

/** As git sees it, since another checkout gives its files other permissions. */
function isSame(a: Version, b: Version): boolean {
  const [one, other] = [toEntry(a), toEntry(b)];
  return one.mode === other.mode && one.object === other.object;
}
