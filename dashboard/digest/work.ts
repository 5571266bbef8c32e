import type { WorkElsewhere } from "../../orchestrator/runs/review.ts";
import type { Diff, DiffRequest, FileDiff } from "../../protocol/changes.ts";
import { folderOf } from "../../state/changes.ts";
import { readablePatch } from "../../state/diff-text.ts";
import type { RunState, WorktreeState } from "../../state/state.ts";
import { worktreesOf } from "../../state/tree.ts";
import type { DiffSheet, FileSheet, WorkSheet } from "../components/sheet.ts";
import { addressOf } from "./names.ts";

/** Of one file's patch. Only a file that a program wrote has a longer one. */
const MAX_PATCH_CHARACTERS = 1_000_000;

type ReadDiff = (request: DiffRequest) => Promise<Diff>;

/** All that a run has changed, a place at a time: the person's folder, each worktree, and what was undone. */
export async function* readWork(run: RunState, diff: ReadDiff, elsewhere: WorkElsewhere): AsyncGenerator<WorkSheet> {
  const inFolder = diffSheetOf(await diff({ inPersonsFiles: true }));
  yield { ...inFolder, place: "folder", title: "In the project's folder", command: `brood diff ${run.id}` };
  const ofAgent = (agent: string) => ({ by: addressOf(run, agent), command: `brood diff ${run.id} ${agent}` });

  for (const worktree of worktreesOf(run)) {
    const where = placeOf(run, worktree, elsewhere);
    const work = where && diffSheetOf(await diff({ agent: worktree.agent }));
    if (work && work.files.length + work.notes.length > 0) yield { ...work, ...where, ...ofAgent(worktree.agent) };
  }

  const undone = run.undone.size > 0 && diffSheetOf(await diff({ undone: true }));
  if (undone && undone.files.length > 0)
    yield { ...undone, place: "undone", title: "Undone", command: `brood undo ${run.id} --redo` };
}

/** Undefined for work that has been merged, and so shows where it went. */
function placeOf(run: RunState, worktree: WorktreeState, { unmerged, landed }: WorkElsewhere) {
  const isIts = ({ agent }: { agent: string }) => agent === worktree.agent;
  const [left, committed] = [unmerged.find(isIts), landed.find(isIts)];
  if (left) return { place: "unmerged", title: `Not merged${left.branch ? `, on ${left.branch}` : ""}` } as const;
  if (committed) return { place: "landed", title: `Committed to ${committed.branch}` } as const;
  if (!worktree.files) {
    const hasChanges = worktree.closed || run.changes.some((change) => folderOf(change) === worktree.agent);
    return hasChanges ? ({ place: "open", title: "In a worktree that is still open" } as const) : undefined;
  }
  // A merge that was stored before there were checkpoints has only the names of its files.
  return run.predatesCheckpoints && worktree.files.length > 0
    ? ({ place: "merged", title: "Merged" } as const)
    : undefined;
}

export const diffSheetOf = ({ files, notes }: Diff): DiffSheet => ({ files: files.map(fileSheetOf), notes });

function fileSheetOf(file: FileDiff): FileSheet {
  const whole = readablePatch(file);
  const patch = whole.slice(0, MAX_PATCH_CHARACTERS).toWellFormed();
  return { ...file, patch, charactersLeftOut: whole.length - patch.length };
}
