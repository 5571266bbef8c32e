import type { Transition, UndoRequest } from "../protocol/changes.ts";
import {
  folderOf,
  isAtOrBelow,
  isCertainlyBy,
  mayBeBy,
  mergesInEffect,
  PERSONS_FOLDER,
  targetOf,
  transitionsOf,
} from "./changes.ts";
import type { Change, RunState } from "./state.ts";

// Which of a run's changes a diff shows, and which an undo takes back.

/** A change, with those of its files that are meant. */
export interface Selected {
  change: Change;
  transitions: Transition[];
}

export const select = (change: Change): Selected => ({ change, transitions: transitionsOf(change) });

export const invert = (transitions: Transition[]) =>
  transitions.map(({ path, before, after }) => ({ path, before: after, after: before }));

/** What `top` and its descendants, or else all agents, may have changed of the person's files. Undone changes too. */
export function changesInPersonsFiles(run: RunState, top?: string): Selected[] {
  return run.changes.flatMap((change) => {
    const folder = folderOf(change);
    if (!mayBeBy(change, top)) return [];
    if (folder === PERSONS_FOLDER) return select(change);
    // The merge of that worktree stands for all that was done in it.
    return isAtOrBelow(folder, top) ? [] : carried(run, change);
  });
}

/** What the run has changed of the person's files and is not undone, and the steps that lead there from the start. */
export function changesInEffect(run: RunState): { changes: Selected[]; steps: Transition[][] } {
  const direct = changesInPersonsFiles(run);
  const changes = direct.filter(({ change }) => !run.undone.has(change.seq));
  const undone = run.changes
    .filter(({ seq }) => run.undone.has(seq))
    .flatMap((change) => (folderOf(change) === PERSONS_FOLDER ? select(change) : carried(run, change)));
  // Merely to leave out what is undone would make it part of the start, for the changes that came after it.
  const steps = [
    ...direct.map(({ change, transitions }) => ({ seq: change.seq, transitions })),
    ...undone
      .reverse()
      .map(({ change, transitions }) => ({ seq: run.undone.get(change.seq) ?? 0, transitions: invert(transitions) })),
  ].sort((a, b) => a.seq - b.seq);
  const paths = new Set(changes.flatMap(({ transitions }) => transitions.map(({ path }) => path)));
  return { changes, steps: steps.map(({ transitions }) => transitions.filter(({ path }) => paths.has(path))) };
}

/** The part of a change in a worktree that later merges have brought to the person. */
function carried(run: RunState, change: Change): Selected[] {
  const paths = pathsMergedFrom(run, folderOf(change), change.seq);
  const transitions = transitionsOf(change).filter(({ path }) => paths.has(path));
  return transitions.length > 0 ? [{ change, transitions }] : [];
}

function pathsMergedFrom(run: RunState, folder: string, after: number): Set<string> {
  const worktree = run.agents.get(folder)?.worktree;
  const merges = (worktree ? mergesInEffect(run, worktree) : []).filter(({ seq }) => seq > after);
  return new Set(
    merges.flatMap((merge) => {
      const paths = merge.files.map(({ path }) => path);
      if (targetOf(merge) === PERSONS_FOLDER) return paths;
      const further = pathsMergedFrom(run, targetOf(merge), merge.seq);
      return paths.filter((path) => further.has(path));
    }),
  );
}

export interface UndoPlan {
  /** The changes that it takes back or puts back, and what that takes, in order. */
  chosen: Selected[];
  steps: Transition[][];
  /** Those that it leaves, since they may be someone else's. */
  spared: Selected[];
}

export function planUndo(run: RunState, { agent, after = 0, redo = false, uncertain }: UndoRequest): UndoPlan {
  const all = changesInPersonsFiles(run, agent).filter(
    ({ change: { seq }, transitions }) => seq > after && run.undone.has(seq) === redo && transitions.length > 0,
  );
  if (redo) return { chosen: all, steps: stepsOfRedo(run, all), spared: [] };
  const { chosen = [], spared = [] } = Object.groupBy(all, ({ change }) =>
    uncertain || isCertainlyBy(change, agent) ? "chosen" : "spared",
  );
  return { chosen, spared, steps: chosen.map(({ transitions }) => invert(transitions)).reverse() };
}

/** A whole undo is itself taken back, which restores the very bytes that it found. Part of one is made anew. */
function stepsOfRedo(run: RunState, chosen: Selected[]): Transition[][] {
  const byUndo = Map.groupBy(chosen, ({ change }) => run.undone.get(change.seq));
  return run.changes.toReversed().flatMap((undo) => {
    const some = byUndo.get(undo.seq) ?? [];
    const isWhole = undo.type === "changes.undone" && some.length === undo.of.length;
    return isWhole ? [invert(transitionsOf(undo))] : some.map(({ transitions }) => transitions);
  });
}
