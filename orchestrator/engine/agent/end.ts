import { pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState, WorktreeState } from "../../../state/state.ts";
import { branchInRunOf, branchOf, hasLiveDescendant, usersOf, worktreeOf } from "../../../state/tree.ts";
import { messageOf } from "../../../system/errors.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { recordUnstartedCalls } from "../attempt/close-spans.ts";
import type { Outcome } from "../plans/outcome.ts";
import { jsonIn } from "./answer-schema.ts";

/** Ends an agent whose outcome is decided, once nothing runs in it or below it. A suspension may leave that to the resume. */
export async function endAgent(writer: RunWriter, workspace: Workspace, agent: AgentState): Promise<void> {
  const { id } = agent;
  let { pendingOutcome } = agent;
  if (!pendingOutcome || (workspace.isStopped && hasLiveDescendant(agent))) return;
  recordUnstartedCalls(writer, agent);
  for (const { request, kind } of pendingInputsOf(writer.state, agent))
    writer.record({ type: "request.closed", agent: id, request, kind });

  const isLastIn = (worktree: WorktreeState) =>
    worktree !== writer.state.sharedWorktree &&
    usersOf(writer.state, worktree).every((user) => user === agent || user.ended);
  const used = worktreeOf(agent);
  const worktree = used && isLastIn(used) ? used : undefined;
  try {
    if (worktree) await workspace.close(worktree);
  } catch (error) {
    if (workspace.isStopped) return;
    const message = `The agent's work in ${worktree?.path} could not be committed: ${messageOf(error)}`;
    if (pendingOutcome.status === "succeeded") pendingOutcome = { status: "failed", cause: "setup", message };
    else writer.record({ type: "warning", agent: id, message });
  }
  // A parent hears of these in the agent's report.
  if (worktree?.files && !agent.reportsTo)
    for (const note of worktree.closed?.notes ?? [])
      writer.record({ type: "warning", agent: id, message: `Agent ${id}: ${note}` });

  const answer = pendingOutcome.status === "succeeded" ? agent.answer?.text : undefined;
  const besideAnswer = (texts: readonly string[]) => {
    const others = [...new Set(texts)].filter((text) => !answer?.includes(text));
    return others.length > 0 ? others : undefined;
  };
  writer.record({
    type: "agent.ended",
    agent: id,
    ...pendingOutcome,
    result: answer && agent.schema ? jsonIn(answer) : answer,
    earlierAnswers: besideAnswer(agent.earlierAnswers.filter((text) => !agent.refusedAnswers.includes(text))),
    refusedAnswers: besideAnswer(agent.refusedAnswers),
    branch: worktree && branchInRunOf(worktree),
  });
}

/** An isolated run's shared worktree outlasts its agents, since more may come. It is closed when the run has finished. */
export async function endSharedWork(writer: RunWriter, workspace: Workspace, given: Outcome): Promise<Outcome> {
  const outcome = writer.state.pool ? { ...given, branch: undefined } : given;
  const worktree = writer.state.sharedWorktree;
  if (!worktree || outcome.status === "suspended") return outcome;
  try {
    await workspace.close(worktree);
  } catch (error) {
    const message = `The run's work in ${worktree.path} could not be committed: ${messageOf(error)}`;
    if (outcome.status === "succeeded") return { status: "failed", cause: "setup", message };
    writer.record({ type: "warning", message });
  }
  if (worktree.files) for (const message of worktree.closed?.notes ?? []) writer.record({ type: "warning", message });
  return { ...outcome, branch: outcome.branch ?? branchOf(worktree) };
}
