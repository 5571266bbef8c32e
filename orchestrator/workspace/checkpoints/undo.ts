import { join } from "node:path";
import {
  type Applied,
  isKept,
  type Transition,
  toEventFields,
  type UndoRequest,
  type Version,
} from "../../../protocol/changes.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { describeDoubts, describeGaps } from "../../../state/change-notes.ts";
import { planUndo } from "../../../state/change-selection.ts";
import { byPath, netFiles, PERSONS_FOLDER } from "../../../state/changes.ts";
import { findAgent } from "../../../state/tree.ts";
import { NotApplied, UsageError } from "../../../system/errors.ts";
import { formatList } from "../../../system/text/list.ts";
import { namesOf } from "../../../system/text/names.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { applyChanges, withRetries } from "../apply.ts";
import { fingerprintOf } from "../fingerprint.ts";
import { type Folder, folderNamed, fromProject } from "./folder.ts";
import { describeUnkept, keptSteps } from "./kept-steps.ts";
import { applyRound, roundsOf } from "./replay.ts";
import { blobIdOf, type CheckpointStore } from "./store.ts";
import { checkOut, permissionsOf, readVersion, toEntry, treeWith } from "./versions.ts";

export type UndoOrder = UndoRequest & Pick<EventOf<"changes.undone">, "by">;

/** Takes recorded changes out of the person's files, or puts them back, and keeps all other changes. */
export async function undoChanges(
  store: CheckpointStore,
  writer: RunWriter,
  order: UndoOrder,
  signal: AbortSignal,
): Promise<Applied> {
  const { state } = writer;
  const { agent, after = 0, redo, by } = order;
  if (agent !== undefined) findAgent(state, agent);
  if (!Number.isInteger(after) || after < 0 || after > state.seq)
    throw new UsageError(`Run ${state.id} has the events 1 to ${state.seq}, and no ${after}.`);
  const folder = folderNamed(state, PERSONS_FOLDER);
  const plan = planUndo(state, order);
  const { steps, unkept } = keptSteps(folder, plan.steps);
  const all = roundsOf(steps);
  const rounds = all.map((round) => round.filter(({ path }) => path.isWellFormed()));
  const odd = new Set(all.flat().flatMap(({ path }) => (path.isWellFormed() ? [] : fromProject(folder, path))));
  const left = redo
    ? []
    : [
        ...describeDoubts(plan.spared).map((doubt) => `${doubt}. Those changes stay, unless you add --uncertain.`),
        ...describeUnkept(netFiles(unkept)).map((note) => `${note}. They stay as they are.`),
        ...(odd.size > 0 ? [`These names are not UTF-8, so their files stay as they are: ${namesOf([...odd])}`] : []),
        ...describeGaps(state, agent, (id) => id === PERSONS_FOLDER),
      ];
  if (rounds.flat().length === 0) {
    if (left.length > 0) throw new NotApplied(["Nothing was undone.", ...left].join("\n"));
    return { files: [], message: `There is nothing to ${redo ? "redo" : "undo"}, so no file was changed.` };
  }

  const type = redo ? "changes.redone" : "changes.undone";
  const of = plan.chosen.map(({ change }) => change.seq);
  const files = await withRetries(() =>
    store.git.withScratch(async (_, sources) => {
      const changes = await changesFor(store, folder, rounds);
      const written = changes.map(({ after }, index): [string, Version] => [String(index), after]);
      await checkOut(store.git, await treeWith(store.git, written), sources);
      const fields = toEventFields(changes.map((change) => ({ ...change, path: fromProject(folder, change.path) })));
      const fileChanges = changes.map(({ path, fingerprint, after }, index) => ({
        path,
        before: fingerprint,
        source: after === null ? undefined : join(sources, String(index)),
        mode: permissionsOf(after),
      }));
      const outcome = { type, agent, by, of, ...fields } as const;
      await applyChanges(writer, { root: folder.root, cwd: state.started.cwd, changes: fileChanges, outcome }, signal);
      return fields.files;
    }),
  );
  const doubts = redo ? [] : describeDoubts(plan.chosen.filter(() => order.uncertain));
  return { files, message: [describe(files, order), ...doubts, ...left].join("\n") };
}

async function changesFor(store: CheckpointStore, folder: Folder, rounds: Transition[][]) {
  const found = new Map<string, { fingerprint?: string; version: Version }>();
  // Most files are as the run left them, and so are in the store already.
  const stored = new Set(rounds.flat().map(({ before }) => toEntry(before).object));
  const add = async (content: Buffer) => {
    const id = blobIdOf(content);
    return stored.has(id) ? id : store.add(content);
  };
  for (const path of new Set(rounds.flat().map(({ path }) => path))) {
    // The fingerprint comes first: if it still holds when the file is replaced, the version is what that held.
    const fingerprint = fingerprintOf(folder.root, path);
    found.set(path, { fingerprint, version: await readVersion(folder.root, path, { add }) });
  }
  const files = new Map(Array.from(found, ([path, { version }]) => [path, version]));
  const conflicts = new Set([...files].flatMap(([path, version]) => (isKept(version) ? [] : path)));
  for (const round of rounds) {
    const open = round.filter(({ path }) => !conflicts.has(path));
    for (const path of await applyRound(store.git, files, open)) conflicts.add(path);
  }
  if (conflicts.size > 0) {
    const names = namesOf([...conflicts].map((path) => fromProject(folder, path)));
    throw new UsageError(`There is a conflict with other changes to ${names}`);
  }
  return Array.from(found, ([path, { fingerprint, version }]) => ({
    path,
    fingerprint,
    before: version,
    after: files.get(path) ?? null,
  }))
    .filter(({ before, after }) => before !== after)
    .sort(byPath);
}

const DEEDS = { added: "restored", modified: "changed", deleted: "removed" };

function describe(files: Applied["files"], { agent, redo }: UndoRequest): string {
  const whose = agent === undefined ? "the run" : `agent ${agent}`;
  const lines = files.map(({ path, change }) => `${shownName(path)} (${DEEDS[change]})`);
  return (
    formatList(`${redo ? "Put back" : "Took back"} the changes of ${whose}`, lines, Number.POSITIVE_INFINITY) ||
    `The files are already ${redo ? "with" : "without"} the changes of ${whose}, so none was changed.`
  );
}
