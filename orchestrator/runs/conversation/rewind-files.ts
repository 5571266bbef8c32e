import { isKept, type Transition, toEventFields, type Version } from "../../../protocol/changes.ts";
import type { Draft } from "../../../protocol/events.ts";
import { describeGaps } from "../../../state/change-notes.ts";
import { narrow, type Selected } from "../../../state/change-selection.ts";
import { netFiles, PERSONS_FOLDER, transitionsOf } from "../../../state/changes.ts";
import { planUndo } from "../../../state/undo-plan.ts";
import { Conflict } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { type Folder, folderNamed, fromProject } from "../../workspace/checkpoints/folder.ts";
import { describeLeave, describeUnkept, usableRounds } from "../../workspace/checkpoints/kept-steps.ts";
import { applyRound } from "../../workspace/checkpoints/replay.ts";
import type { CheckpointStore } from "../../workspace/checkpoints/store.ts";
import { applyRounds, undoChanges } from "../../workspace/checkpoints/undo.ts";
import { describeLeft } from "../../workspace/checkpoints/undo-report.ts";
import { readVersion } from "../../workspace/checkpoints/versions.ts";
import { pathsIn, type RunHistory } from "./rewind-points.ts";

/**
 * Gives the person's files the run's changes that they had after the event `to`, and no others: by an undo, and where
 * that moment is on another branch, by a redo after it. Resolves to the files that changed and to what had to stay.
 */
export async function rewindFiles(
  { store, writer, signal }: { store: CheckpointStore; writer: RunWriter; signal: AbortSignal },
  history: RunHistory,
  to: number,
  leave: string[] = [],
) {
  const { state } = writer;
  const began = state.seq;
  const folder = folderNamed(state, PERSONS_FOLDER);
  const { extra, missing } = history.differences(state, to);
  const after = Math.min(to, (extra[0]?.change.seq ?? Infinity) - 1);
  const plan = planUndo(state, { after });
  const back = usableRounds(folder, plan.steps, leave);
  const stepsOf = (changes: Selected[]) => changes.map(({ transitions }) => transitions);
  const forth = (changes: Selected[]) => usableRounds(folder, stepsOf(changes), leave);
  // The undo takes some that are to stay, if they follow one that is to go.
  const isExtra = (seq: number, path: string) =>
    extra.some(({ change, transitions }) => change.seq === seq && transitions.some((each) => each.path === path));
  const wanted = [...missing, ...narrow(plan.chosen, ({ seq }, path) => seq <= to && !isExtra(seq, path))];
  const redo = forth(wanted.sort((a, b) => a.change.seq - b.change.seq));
  await refuseConflicts(store, folder, [...back.rounds, ...redo.rounds]);

  const left = [
    ...describeLeave(leave),
    ...describeLeft(plan, back.unkept, back.odd),
    ...describeUnkept(redo.unkept),
    ...describeGaps(state, undefined, (id, seq) => id === PERSONS_FOLDER && seq > after),
  ];
  if (pathsIn({ extra, missing }).length === 0) return { files: [], left };
  await undoChanges(store, writer, { after, leave, by: "person", isPartOfMore: true }, signal);
  const lost = new Set([...leave, ...redo.odd, ...redo.unkept.map(({ path }) => path)]);
  const due = narrow(history.differences(state, to).missing, (_, path) => !lost.has(path));
  if (due.length > 0)
    await applyRounds(
      store,
      writer,
      forth(due).rounds,
      () => ({ type: "changes.redone", by: "person", of: [] }),
      signal,
    );
  const files = netFiles(state.changes.filter(({ seq }) => seq > began).flatMap(transitionsOf));
  for (const each of due) writer.record(asNewChange(each));
  return { files, left };
}

/** A diff and an undo take each change to build on all before it, so one that comes back is not put in its old place. */
function asNewChange({ change, transitions }: Selected): Draft {
  const { agent = null } = change;
  const doubts = change.type === "files.changed" && { candidates: change.candidates, maybePerson: change.maybePerson };
  return { type: "files.changed", agent, toolCallId: null, ...doubts, ...toEventFields(transitions) };
}

/** Each of the two is all or none by itself. This keeps the first from being made when the second cannot be. */
async function refuseConflicts(store: CheckpointStore, folder: Folder, rounds: Transition[][]): Promise<void> {
  const files = new Map<string, Version>();
  for (const { path } of rounds.flat())
    if (!files.has(path)) files.set(path, await readVersion(folder.root, path, store));
  const conflicts = new Set([...files].flatMap(([path, version]) => (isKept(version) ? [] : path)));
  for (const round of rounds) {
    const open = round.filter(({ path }) => !conflicts.has(path));
    for (const path of await applyRound(store.git, files, open)) conflicts.add(path);
  }
  if (conflicts.size === 0) return;
  const paths = Array.from(conflicts, (path) => fromProject(folder, path));
  throw new Conflict(`Nothing was rewound: there is a conflict with other changes to ${namesOf(paths)}.`, paths);
}
