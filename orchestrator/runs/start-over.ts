import { failedTasks } from "../../state/batch.ts";
import { describeDoubts, describeGaps } from "../../state/change-notes.ts";
import { authorsOf, folderOf, isAtOrBelow, mayBeBy, PERSONS_FOLDER } from "../../state/changes.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { descendantsOf } from "../../state/tree.ts";
import { planUndo } from "../../state/undo-plan.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { discardWorktree } from "../workspace/set-aside.ts";
import type { Workspace } from "../workspace/workspace.ts";

/** Gives the failed tasks of a batch clean files to start over from. Resolves to what that did to the person's own. */
export async function clearFailedWork(writer: RunWriter, workspace: Workspace): Promise<string[]> {
  const { state } = writer;
  const failed = failedTasks(state);
  const lastChangeOf = ({ id }: AgentState) => state.changes.findLast((change) => mayBeBy(change, id))?.seq ?? 0;
  const atHome = failed.filter(({ isIsolated }) => !isIsolated);
  for (const agent of atHome) checkSeparable(state, agent, failed);
  const notes: string[] = [];
  // The latest first, since it may have built on an earlier one.
  for (const { id } of atHome.sort((a, b) => lastChangeOf(b) - lastChangeOf(a))) {
    const { files, message } = await workspace.undo({ agent: id, by: "person", uncertain: true }).catch((error) => {
      throw new UsageError([...notes, `${cannot(id)} ${messageOf(error)}`, WAY_OUT].join("\n"));
    });
    if (files.length > 0) notes.push(message);
  }
  for (const { worktree } of failed.flatMap((agent) => [agent, ...descendantsOf(agent)])) {
    const note = worktree && (await workspace.alone((git) => discardWorktree(git, writer, worktree)));
    if (note) notes.push(note);
  }
  return notes;
}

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
      ? ["Its changes are in the worktree that the tasks of an imported run share, where they cannot be undone."]
      : []),
  ];
  if (obstacles.length > 0) throw new UsageError([cannot(id), ...obstacles, WAY_OUT].join("\n"));
}
