import { existsSync, readFileSync } from "node:fs";
import type { Diff, DiffRequest } from "../../protocol/changes.ts";
import { deliveredWork, folderOf, hasLanded, openWork, PERSONS_FOLDER, unmergedWork } from "../../state/changes.ts";
import type { CommandOutcome, RunState } from "../../state/state.ts";
import { branchOf, SHARED_WORKTREE, worktreesOf } from "../../state/tree.ts";
import { endsWithUndo } from "../../state/undo-plan.ts";
import { runEnvironment } from "../settings/models/provider-keys.ts";
import type { RunPaths } from "../store/folders.ts";
import type { ServiceContext } from "./context.ts";

/** A summary that takes longer goes without its counts of lines. */
const SUMMARY_MS = 5000;

/** What a person wants to know of a run's work. Its `files` are their own, and have no patches. */
export interface WorkSummary extends Diff {
  run: string;
  lastCheck?: CommandOutcome;
  /** `branch` is absent where no branch may publish the work. */
  unmerged: { agent: string; branch?: string; files: number }[];
  /** How many of those a merge with no agent would take. */
  mergeable: number;
  /** Work that was committed to a branch of the person's, as `commit`, and has not been added to since. */
  landed: { agent: string; branch: string; commit: string }[];
  /** Whether the unmerged work is the shared work of a pool's run, which `diff` and `merge` take with no agent named. */
  isOnePiece?: boolean;
  /** Of a run that has stopped: whose worktrees are still open, with work in them that the run's own diff lacks. */
  open: string[];
  /** Whether a redo would put something back. */
  hasUndone: boolean;
}

export type WorkElsewhere = Pick<
  WorkSummary,
  "unmerged" | "mergeable" | "isOnePiece" | "landed" | "open" | "hasUndone"
>;

export async function summarizeWork(context: ServiceContext, run: RunState): Promise<WorkSummary> {
  const { id, changes, unrecorded, folders, applying, lastCheck } = run;
  const leftOut = await findLeftOut(context, run);
  // A run that only read is spared the loading of the diff's code.
  const count = changes.length + unrecorded.length + folders.size + applying.size + leftOut.unmerged.length;
  const request = { statOnly: true, inPersonsFiles: true };
  const diff = (count > 0 || lastCheck) && (await diffOf(context, run, request, AbortSignal.timeout(SUMMARY_MS)));
  return { run: id, ...(diff || { files: [], notes: [] }), lastCheck, ...leftOut };
}

/** The work that is not in the person's files. */
export async function findLeftOut({ store }: ServiceContext, run: RunState): Promise<WorkElsewhere> {
  const all = unmergedWork(run);
  const noted = all.length > 0 && readMergeNote(await store.pathsOf(run.id));
  const unmerged = all.filter(({ agent, closed }) => !(noted && agent === "1" && (closed?.commit ?? noted) === noted));
  const succeeded = new Set(deliveredWork(run).map(({ agent }) => agent));
  return {
    unmerged: unmerged.map((each) => ({ agent: each.agent, branch: branchOf(each), files: each.files?.length ?? 0 })),
    mergeable: unmerged.filter(({ agent }) => succeeded.has(agent)).length,
    isOnePiece:
      (run.pool && unmerged.length === 1 && unmerged[0] === run.sharedWorktree && succeeded.has(SHARED_WORKTREE)) ||
      undefined,
    landed: worktreesOf(run).flatMap((worktree) => {
      const event = worktree.files && hasLanded(worktree) && worktree.landed;
      return event ? { agent: event.agent, branch: event.branch, commit: event.landed } : [];
    }),
    open: run.ended && !run.isolation ? openWork(run).map(({ agent }) => agent) : [],
    hasUndone: endsWithUndo(run),
  };
}

/** The commit up to which a stored run has merged its lead, if it noted that beside its journal. */
export const readMergeNote = ({ mergeNote }: RunPaths) =>
  existsSync(mergeNote) ? readFileSync(mergeNote, "utf8") : undefined;

export async function diffOf(
  { store, env }: ServiceContext,
  run: RunState,
  request: DiffRequest,
  signal?: AbortSignal,
): Promise<Diff> {
  // A summary of a pool's run that has not been merged is not worth the download of its project.
  const needsFiles = !request.inPersonsFiles || run.changes.some((change) => folderOf(change) === PERSONS_FOLDER);
  const [{ readDiff }, paths] = await Promise.all([
    import("../workspace/checkpoints/diff.ts"),
    needsFiles ? store.filesOf(run.id) : store.pathsOf(run.id),
  ]);
  return readDiff({ run, paths, env: runEnvironment(env, run.started), signal }, request);
}
