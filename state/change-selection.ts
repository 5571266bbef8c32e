import type { Transition } from "../protocol/changes.ts";
import { folderOf, isAtOrBelow, mayBeBy, mergesInEffect, PERSONS_FOLDER, targetOf, transitionsOf } from "./changes.ts";
import type { Change, RunState } from "./state.ts";
import { worktreeNamed } from "./tree.ts";

// Which of a run's changes a diff shows, and which an undo takes back.

/** A change, with those of its files that are meant. */
export interface Selected {
  change: Change;
  transitions: Transition[];
}

export const select = (change: Change): Selected => ({ change, transitions: transitionsOf(change) });

/** Leaves out the files that are not wanted, and then the changes that have none. */
export function narrow(selected: Selected[], isWanted: (change: Change, path: string) => boolean): Selected[] {
  return selected
    .map(({ change, transitions }) => ({
      change,
      transitions: transitions.filter(({ path }) => isWanted(change, path)),
    }))
    .filter(({ transitions }) => transitions.length > 0);
}

export const undoOf = (run: RunState, seq: number, path: string) => run.undone.get(seq)?.get(path);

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

/** What has been taken back out of the person's files. */
export function undoneChanges(run: RunState): Selected[] {
  const all = run.changes
    .filter(({ seq }) => run.undone.has(seq))
    .flatMap((change) => (folderOf(change) === PERSONS_FOLDER ? select(change) : carried(run, change)));
  return narrow(all, ({ seq }, path) => undoOf(run, seq, path) !== undefined);
}

/** What the run has changed of the person's files and is not undone, and the steps that lead there from the start. */
export function changesInEffect(run: RunState): { changes: Selected[]; steps: Transition[][] } {
  const direct = changesInPersonsFiles(run);
  const changes = narrow(direct, ({ seq }, path) => !undoOf(run, seq, path));
  // Merely to leave out what is undone would make it part of the start, for the changes that came after it.
  const undone = undoneChanges(run).flatMap(({ change, transitions }) =>
    Array.from(
      Map.groupBy(transitions, ({ path }) => undoOf(run, change.seq, path) ?? 0),
      ([seq, some]) => ({ seq, transitions: invert(some) }),
    ),
  );
  const made = direct.map(({ change, transitions }) => ({ seq: change.seq, transitions }));
  const steps = [...made, ...undone.reverse()].sort((a, b) => a.seq - b.seq);
  const paths = new Set(changes.flatMap(({ transitions }) => transitions.map(({ path }) => path)));
  return { changes, steps: steps.map(({ transitions }) => transitions.filter(({ path }) => paths.has(path))) };
}

/** The part of a change in a worktree that later merges have brought to the person. */
function carried(run: RunState, change: Change): Selected[] {
  const paths = pathsMergedFrom(run, folderOf(change), change.seq);
  return narrow([select(change)], (_, path) => paths.has(path));
}

function pathsMergedFrom(run: RunState, folder: string, after: number): Set<string> {
  const worktree = worktreeNamed(run, folder);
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
