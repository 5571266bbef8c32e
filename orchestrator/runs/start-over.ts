import { failedTasks } from "../../state/batch.ts";
import { describeDoubts, describeGaps } from "../../state/change-notes.ts";
import { authorsOf, folderOf, isAtOrBelow, mayBeBy, mergesInEffect, PERSONS_FOLDER } from "../../state/changes.ts";
import type { AgentState, RunState, WorktreeState } from "../../state/state.ts";
import { descendantsOf } from "../../state/tree.ts";
import { planUndo } from "../../state/undo-plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { checkBranchIsFree, discardWorktree } from "../workspace/set-aside.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Gives the failed tasks of a batch clean files to start over from, or refuses and leaves all as it was. */
export async function clearFailedWork(writer: RunWriter, workspace: Workspace, tell: (note: string) => void) {
  const { state } = writer;
  const failed = failedTasks(state);
  const atHome = failed.filter(({ isIsolated }) => !isIsolated);
  const worktrees = worktreesBelow(failed);
  for (const agent of atHome) checkSeparable(state, agent, failed);
  for (const worktree of worktrees)
    await workspace.alone((git) => checkBranchIsFree(git.inRepository(worktree.repository), worktree));
  for (const note of await undoAll(state, workspace, atHome)) tell(note);
  for (const worktree of worktrees) {
    const note = await workspace.alone((git) => discardWorktree(git, writer, worktree));
    if (note) tell(note);
    for (const stays of describeWhatStays(state, worktree)) tell(stays);
  }
}

export const worktreesBelow = (tasks: AgentState[]) =>
  tasks.flatMap((agent) => [agent, ...descendantsOf(agent)]).flatMap(({ worktree }) => worktree ?? []);

export function describeWhatStays(run: RunState, worktree: WorktreeState): string[] {
  const { agent, landed } = worktree;
  const places = landed ? [`on ${landed.branch}, as ${landed.landed.slice(0, 10)}`] : [];
  if (mergesInEffect(run, worktree).some(({ into }) => !into)) places.push("in your files, into which it was merged");
  return places.map((place) => `The earlier work of agent ${agent} stays ${place}.`);
}

/** Resolves to what it did to the person's files. */
async function undoAll(run: RunState, workspace: Workspace, agents: AgentState[]): Promise<string[]> {
  const lastChangeOf = ({ id }: AgentState) => run.changes.findLast((change) => mayBeBy(change, id))?.seq ?? 0;
  const undone = new Map<string, string>();
  // The latest first, since it may have built on an earlier one.
  for (const { id: agent } of agents.toSorted((a, b) => lastChangeOf(b) - lastChangeOf(a))) {
    try {
      const { files, message } = await workspace.undo({ agent, by: "person", uncertain: true });
      if (files.length > 0) undone.set(agent, message);
    } catch (error) {
      for (const other of [...undone.keys()].reverse())
        await workspace.undo({ agent: other, by: "person", redo: true });
      throw new UsageError([`${cannot(agent)} ${messageOf(error)}`, WAY_OUT].join("\n"));
    }
  }
  return agents.length > 0 ? [...undone.values(), STAYS] : [];
}

const STAYS = "Outside a worktree, a task's commits stay, and so do the files that its commands made and git ignores.";
const cannot = (id: string) => `The task of agent ${id} cannot start over from clean files.`;
const WAY_OUT = "Without --fresh, it goes on from its files as they are.";

/** In a shared folder, a task's changes can be taken back only where they are known to be those of a failed one. */
function checkSeparable(run: RunState, { id }: AgentState, failed: AgentState[]): void {
  const hasFailed = (author: string) => failed.some((top) => isAtOrBelow(author, top.id));
  const doubted = planUndo(run, { agent: id }).doubted.filter(
    ({ change }) => (change.type === "files.changed" && change.maybePerson) || !authorsOf(change).every(hasFailed),
  );
  const shared = run.sharedWorktree?.agent;
  const obstacles = [
    ...describeDoubts(doubted),
    ...describeGaps(run, id, (folder) => folder === (shared ?? PERSONS_FOLDER)),
    ...(run.changes.some((change) => folderOf(change) === shared && mayBeBy(change, id))
      ? ["Its changes are in the worktree that the tasks of this run share, where they cannot be undone."]
      : []),
  ];
  if (obstacles.length > 0) throw new UsageError([cannot(id), ...obstacles, WAY_OUT].join("\n"));
}
