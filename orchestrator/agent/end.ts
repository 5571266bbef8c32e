import { messageOf } from "../../protocol/errors.ts";
import { recordUnstartedCalls } from "../attempt/close-spans.ts";
import type { Ledger } from "../ledger.ts";
import { requestsOf } from "../state/activity.ts";
import type { AgentState } from "../state/state.ts";
import { closeWorktree } from "../worktrees/worktree.ts";
import { jsonIn } from "./answer-schema.ts";

/** Ends an agent whose fate is decided, once nothing runs in it or below it. */
export async function endAgent(ledger: Ledger, agent: AgentState): Promise<void> {
  const { id, fate, worktree } = agent;
  if (!fate) return;
  recordUnstartedCalls(ledger, agent);
  for (const { request, kind } of requestsOf(ledger.state, agent))
    ledger.record({ type: "request.closed", agent: id, request, kind });
  if (worktree && !worktree.files) {
    try {
      ledger.record({
        type: "worktree.closed",
        agent: id,
        files: await closeWorktree(worktree, `Agent ${id}: ${agent.task}`),
      });
    } catch (error) {
      ledger.record({
        type: "warning",
        agent: id,
        message: `Its work could not be committed, and stays in ${worktree.path}: ${messageOf(error)}`,
      });
    }
  }
  const answer = fate.status === "succeeded" ? agent.answer?.text : undefined;
  const result = answer && agent.schema ? jsonIn(answer) : answer;
  const branch = worktree?.files?.length ? worktree.branch : undefined;
  ledger.record({ type: "agent.ended", agent: id, ...fate, result, branch });
}
