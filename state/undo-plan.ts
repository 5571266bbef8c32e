import { isKept, type Transition, type UndoRequest } from "../protocol/changes.ts";
import {
  changesInPersonsFiles,
  invert,
  narrow,
  type Selected,
  select,
  undoneChanges,
  undoOf,
} from "./change-selection.ts";
import { authorsOf, folderOf, isCertainlyBy, mayBeBy, PERSONS_FOLDER, transitionsOf } from "./changes.ts";
import type { Change, RunState } from "./state.ts";

export interface UndoPlan {
  /** The changes that it takes back or puts back, and what that takes, in order. */
  chosen: Selected[];
  steps: Transition[][];
  /** Those that it leaves, since they may be someone else's. */
  doubted: Selected[];
  /** New files that it leaves, since one of them may be all that remains of a file which it cannot restore. */
  remains: string[];
  /** Whether a redo leaves some for a further one. */
  hasEarlier?: boolean;
}

export function planUndo(run: RunState, { agent, after = 0, uncertain }: UndoRequest): UndoPlan {
  const inEffect = narrow(changesInPersonsFiles(run, agent), ({ seq }, path) => seq > after && !undoOf(run, seq, path));
  const { certain = [], doubted = [] } = Object.groupBy(inEffect, ({ change }) =>
    uncertain || isCertainlyBy(change, agent) ? "certain" : "doubted",
  );
  const remains = new Set(uncertain ? [] : certain.flatMap(({ transitions }) => remainsIn(transitions)));
  const chosen = narrow(certain, (_, path) => !remains.has(path));
  const history = [...chosen, ...entangledWith(run, chosen)].sort((a, b) => b.change.seq - a.change.seq);
  return { chosen, doubted, remains: [...remains], steps: history.map(({ transitions }) => invert(transitions)) };
}

function remainsIn(transitions: Transition[]): string[] {
  const losesContent = transitions.some(({ before, after }) => !isKept(before) && after === null);
  return losesContent
    ? transitions.flatMap(({ path, before, after }) => (before === null && isKept(after) ? path : []))
    : [];
}

/**
 * A chosen change was made to a file that had an earlier one, which has been undone since. To get back to the start,
 * that undo and all that it took back are reversed in their turn.
 */
function entangledWith(run: RunState, chosen: Selected[]): Selected[] {
  const seqs = new Map<string, number[]>();
  for (const { change, transitions } of chosen)
    for (const { path } of transitions) seqs.set(path, [...(seqs.get(path) ?? []), change.seq]);
  const undone = undoneChanges(run);
  return undosIn(run).flatMap((undo) => {
    const its = takenBackBy(run, undo, undone);
    const around = narrow(
      its,
      ({ seq }, path) => seqs.get(path)?.some((each) => seq < each && each < undo.seq) === true,
    );
    return around.length > 0 ? [select(undo), ...its] : [];
  });
}

/** As in an editor, work that came after an undo parts it from later ones: what was given up before a retry stays out. */
export function planRedo(run: RunState, { agent, after = 0, latest }: UndoRequest): UndoPlan {
  const all = undoneChanges(run).filter(({ change }) => change.seq > after && mayBeBy(change, agent));
  const by = (undo: Change) => takenBackBy(run, undo, all);
  const matching = undosIn(run).filter((undo) => by(undo).length > 0);
  const last = matching.at(-1);
  const since = latest && last ? firstUndoOf(run, by(last)) - 1 : lastWorkBefore(run, last?.seq ?? 0);
  const undos = matching.filter(({ seq }) => seq > since).reverse();
  return {
    chosen: undos.flatMap(by),
    steps: undos.flatMap((undo) => stepsOfRedo(run, undo, by(undo))),
    doubted: [],
    remains: [],
    hasEarlier: !latest && undos.length < matching.length,
  };
}

/** A change is put back whole, even if several undos took its files. */
const firstUndoOf = (run: RunState, taken: Selected[]) =>
  taken.flatMap(({ change }) => [...(run.undone.get(change.seq)?.values() ?? [])]).reduce((a, b) => Math.min(a, b));

/** Where all that an undo took from a file comes back, the file gets the very bytes that the undo found. */
function stepsOfRedo(run: RunState, undo: Change & { of: number[] }, chosen: Selected[]): Transition[][] {
  const others = new Set(undo.of);
  for (const { change } of chosen) others.delete(change.seq);
  const shared = new Set(
    run.changes.flatMap(({ seq, files }) => (others.has(seq) ? files.map(({ path }) => path) : [])),
  );
  const paths = new Set(chosen.flatMap(({ transitions }) => transitions.map(({ path }) => path)));
  return [
    invert(transitionsOf(undo).filter(({ path }) => others.size === 0 || (paths.has(path) && !shared.has(path)))),
    ...narrow(chosen, (_, path) => shared.has(path)).map(({ transitions }) => transitions),
  ];
}

/** Whether the latest thing done to the person's files is an undo that a redo would reverse. */
export function endsWithUndo(run: RunState): boolean {
  const since = lastWorkBefore(run, Number.POSITIVE_INFINITY);
  const undos = new Set(run.undone.values().flatMap((paths) => paths.values()));
  return undosIn(run).some(({ seq, files }) => seq > since && files.length > 0 && undos.has(seq));
}

const takenBackBy = (run: RunState, undo: Change, selected: Selected[]) =>
  narrow(selected, ({ seq }, path) => undoOf(run, seq, path) === undo.seq);

const undosIn = (run: RunState) => run.changes.filter((change) => change.type === "changes.undone");

function lastWorkBefore(run: RunState, seq: number): number {
  const isWork = (change: Change) => authorsOf(change).length > 0 && folderOf(change) === PERSONS_FOLDER;
  return run.changes.findLast((change) => change.seq < seq && change.files.length > 0 && isWork(change))?.seq ?? 0;
}
