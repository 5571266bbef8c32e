import { existsSync } from "node:fs";
import { join } from "node:path";
import { toEventFields, UNKEPT } from "../../../protocol/changes.ts";
import { changesInEffect, narrow, type Selected } from "../../../state/change-selection.ts";
import { netFiles, PERSONS_FOLDER } from "../../../state/changes.ts";
import type { Change } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { compareWithFiles, hasUnseenWriters, isTouchedSinceStop } from "./compare-files.ts";
import { folderNamed, fromProject, fromRoot } from "./folder.ts";
import { keptSteps } from "./kept-steps.ts";
import type { CheckpointStore } from "./store.ts";
import { applyRounds } from "./undo.ts";

// Work that the record has and the person's files have not: after a `git stash`, say, or in a fresh clone.

interface MissingWork {
  /** From the project folder. */
  paths: string[];
  /** Those whose content the checkpoints have, and in which the work meets no later change. */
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
  const missing = (await compareWithFiles(store, state, folder, steps)).filter(({ isMissing }) => isMissing);
  const restorable = missing.filter(({ isEntangled }) => !isEntangled);
  const mayBeOwnDoing = hasUnseenWriters(state, folder);
  const gone = netFiles(unkept).filter(
    ({ path, change }) =>
      change !== "deleted" &&
      !existsSync(join(folder.project, path)) &&
      (!mayBeOwnDoing || isTouchedSinceStop(state, folder, fromRoot(folder, path))),
  );
  const losses = [
    ...missing.map(({ path, withWork, now }) => ({ path: fromProject(folder, path), before: withWork, after: now })),
    ...gone.map(({ path }) => ({ path, before: UNKEPT, after: null })),
  ];
  const paths = losses.map(({ path }) => path);
  return {
    paths,
    restorable: restorable.map(({ path }) => fromProject(folder, path)),
    async restore(signal) {
      const round = restorable.map(({ path, now, withWork }) => ({ path, before: now, after: withWork }));
      await applyRounds(store, writer, [round], () => ({ type: "changes.redone", by: "person", of: [] }), signal);
    },
    accept() {
      writer.record({
        type: "changes.undone",
        by: "person",
        ...partOf(changes, new Set(paths)),
        ...toEventFields(losses),
      });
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
