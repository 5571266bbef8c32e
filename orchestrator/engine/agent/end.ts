import { branchOf, hasLiveDescendant, requestsOf, usersOf, worktreeOf } from "../../../state/activity.ts";
import type { AgentState } from "../../../state/state.ts";
import { messageOf } from "../../../system/errors.ts";
import type { Ledger } from "../../store/run-writer.ts";
import type { Workspace } from "../../workspace/workspace.ts";
import { recordUnstartedCalls } from "../attempt/close-spans.ts";
import { jsonIn } from "./answer-schema.ts";

/** Ends an agent whose fate is decided, once nothing runs in it or below it. A suspension may leave that to the resume. */
export async function endAgent(ledger: Ledger, workspace: Workspace, agent: AgentState): Promise<void> {
  const { id } = agent;
  let { fate } = agent;
  if (!fate || (workspace.isStopped && hasLiveDescendant(agent))) return;
  recordUnstartedCalls(ledger, agent);
  for (const { request, kind } of requestsOf(ledger.state, agent))
    ledger.record({ type: "request.closed", agent: id, request, kind });

  const shared = worktreeOf(agent);
  const worktree =
    shared && usersOf(ledger.state, shared).every((user) => user === agent || user.ended) ? shared : undefined;
  try {
    if (worktree) await workspace.close(worktree);
  } catch (error) {
    if (workspace.isStopped) return;
    const message = `Its work in ${worktree?.path} could not be committed: ${messageOf(error)}`;
    if (fate.status === "succeeded") fate = { status: "failed", cause: "setup", message };
    else ledger.record({ type: "warning", agent: id, message });
  }
  // A parent hears of these in the agent's report.
  if (worktree?.files && !agent.reportsTo)
    for (const note of worktree.closed?.notes ?? [])
      ledger.record({ type: "warning", agent: id, message: `Agent ${id}: ${note}` });

  const answer = fate.status === "succeeded" ? agent.answer?.text : undefined;
  const earlier = [...new Set(agent.earlierAnswers)].filter((text) => !answer?.includes(text));
  ledger.record({
    type: "agent.ended",
    agent: id,
    ...fate,
    result: answer && agent.schema ? jsonIn(answer) : answer,
    earlierAnswers: earlier.length > 0 ? earlier : undefined,
    branch: worktree && branchOf(worktree),
  });
}
