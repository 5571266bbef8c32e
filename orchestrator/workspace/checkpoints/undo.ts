import { dirname, join } from "node:path";
import {
  type Applied,
  isKept,
  type Transition,
  toEventFields,
  type UndoRequest,
  type Version,
} from "../../../protocol/changes.ts";
import type { Draft, EventOf } from "../../../protocol/events.ts";
import { describeDoubts, describeGaps } from "../../../state/change-notes.ts";
import { byPath, PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { findAgent } from "../../../state/tree.ts";
import { planRedo, planUndo } from "../../../state/undo-plan.ts";
import { Conflict, NotApplied, UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { applyChanges, withRetries } from "../apply.ts";
import { fingerprintOf } from "../fingerprint.ts";
import { Extras } from "./extras.ts";
import { type Folder, folderNamed, fromProject } from "./folder.ts";
import { describeLeave, usableRounds } from "./kept-steps.ts";
import { applyRound } from "./replay.ts";
import type { CheckpointStore } from "./store.ts";
import { describeDone, describeLeft } from "./undo-report.ts";
import { checkOut, permissionsOf, readVersion, toEntry, treeWith } from "./versions.ts";

/** One that `isPartOfMore` does not fail for having nothing that it can take back. */
export type UndoOrder = UndoRequest & Pick<EventOf<"changes.undone">, "by"> & { isPartOfMore?: boolean };

/** Takes recorded changes out of the person's files, or puts them back, and keeps all other changes. */
export async function undoChanges(
  store: CheckpointStore,
  writer: RunWriter,
  order: UndoOrder,
  signal: AbortSignal,
): Promise<Applied> {
  const { state } = writer;
  const { agent, after = 0, redo, by, leave = [], isPartOfMore } = order;
  if (agent !== undefined) findAgent(state, agent);
  if (!Number.isInteger(after) || after < 0 || after > state.seq)
    throw new UsageError(`Run ${state.id} has the events 1 to ${state.seq}, and no ${after}.`);
  const folder = folderNamed(state, PERSONS_FOLDER);
  const plan = redo ? planRedo(state, order) : planUndo(state, order);
  const { rounds, unkept, odd } = usableRounds(folder, plan.steps, leave);
  const left = redo
    ? []
    : [...describeLeft(plan, unkept, odd), ...describeGaps(state, agent, (id) => id === PERSONS_FOLDER)];
  const mayBeIdle = isPartOfMore || leave.length > 0;
  if (rounds.flat().length === 0 && left.length > 0 && !mayBeIdle)
    throw new NotApplied(["Nothing was undone.", ...left].join("\n"));
  if (plan.chosen.length === 0)
    return { files: [], message: `There is nothing to ${redo ? "redo" : "undo"}, so no file was changed.` };

  const type = redo ? "changes.redone" : "changes.undone";
  const of = [...new Set(plan.chosen.map(({ change }) => change.seq))];
  const stays = [...leave, ...plan.remains, ...odd, ...unkept.map(({ path }) => path)];
  const outcome = (needless: string[]): Outcome => ({
    type,
    agent,
    by,
    of,
    except: [...new Set([...needless, ...stays])],
  });
  const { files, needless } = await applyRounds(store, writer, rounds, outcome, signal);
  const doubts = order.uncertain && !redo ? describeDoubts(plan.chosen) : [];
  return {
    files,
    message: [
      ...describeDone(folder, order, { files, needless, ...plan }),
      ...describeLeave(leave),
      ...doubts,
      ...left,
    ].join("\n"),
  };
}

type Outcome = Omit<Draft<EventOf<"changes.undone" | "changes.redone">>, "files" | "versions">;

/** Makes recorded changes to the person's files, all or none, and records that. */
export function applyRounds(
  store: CheckpointStore,
  writer: RunWriter,
  rounds: Transition[][],
  outcomeFor: (needless: string[]) => Outcome,
  signal: AbortSignal,
) {
  const { state } = writer;
  const folder = folderNamed(state, PERSONS_FOLDER);
  return withRetries(() =>
    store.git.withScratch(async (_, sources) => {
      const { changes, needless } = await changesFor(store, folder, rounds);
      const written = changes.map(({ after }, index): [string, Version] => [String(index), after]);
      await checkOut(store.git, await treeWith(store.git, written), sources);
      const fields = toEventFields(changes.map((change) => ({ ...change, path: fromProject(folder, change.path) })));
      const fileChanges = changes.map(({ path, fingerprint, after }, index) => ({
        path,
        before: fingerprint,
        source: after === null ? undefined : join(sources, String(index)),
        mode: permissionsOf(after),
        evenIfReadOnly: true,
      }));
      const outcome = { ...outcomeFor(needless), ...fields };
      const where = { root: folder.root, cwd: state.started.cwd, folderModes: await readFolderModes(store, state) };
      await applyChanges(writer, { ...where, changes: fileChanges, outcome }, signal);
      return { files: fields.files, needless };
    }),
  );
}

/** `needless` are the files that are already as the rounds would leave them. */
async function changesFor(store: CheckpointStore, folder: Folder, rounds: Transition[][]) {
  const found = new Map<string, { fingerprint?: string; version: Version }>();
  // Most files are as the run left them, and so are in the store already.
  const stored = new Set(rounds.flat().map(({ before }) => toEntry(before).object));
  for (const path of new Set(rounds.flat().map(({ path }) => path))) {
    // The fingerprint comes first: if it still holds when the file is replaced, the version is what that held.
    const fingerprint = fingerprintOf(folder.root, path);
    found.set(path, { fingerprint, version: await readVersion(folder.root, path, store.besides(stored)) });
  }
  const files = new Map(Array.from(found, ([path, { version }]) => [path, version]));
  const conflicts = new Set([...files].flatMap(([path, version]) => (isKept(version) ? [] : path)));
  const needless = new Set<string>();
  for (const round of rounds) {
    const open = round.filter(({ path }) => !conflicts.has(path));
    for (const { path, after } of open) if (files.get(path) === after) needless.add(path);
    for (const path of await applyRound(store.git, files, open)) conflicts.add(path);
  }
  // A file cannot be a folder too.
  for (const [path, version] of files)
    for (let up = dirname(path); version && up !== "."; up = dirname(up)) if (files.get(up)) conflicts.add(up);
  const named = (paths: Set<string>) => Array.from(paths, (path) => fromProject(folder, path));
  const paths = named(conflicts);
  if (paths.length > 0)
    throw new Conflict(`There is a conflict with other changes to ${namesOf(paths)}, so nothing was changed.`, paths);
  const changes = Array.from(found, ([path, { fingerprint, version }]) => ({
    path,
    fingerprint,
    before: version,
    after: files.get(path) ?? null,
  }))
    .filter(({ before, after }) => before !== after)
    .sort(byPath);
  for (const { path } of changes) needless.delete(path);
  return { changes, needless: named(needless) };
}

/** So that a private folder comes back private. */
async function readFolderModes(store: CheckpointStore, { folders }: RunState) {
  const extras = folders.get(PERSONS_FOLDER)?.latest?.checkpoint?.extras;
  return extras ? Extras.parse(await store.read(extras)).folderModes : undefined;
}
