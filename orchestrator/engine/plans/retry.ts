import type { AgentState, RunState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";

/** Whether an agent had failed when the run last did. A run that was only suspended tries nothing again. */
export function hasFailedBefore({ lastFailure }: RunState, { ended }: AgentState): boolean {
  return ended?.status === "failed" && ended.seq < (lastFailure?.seq ?? 0);
}

/** Continues a top-level agent that ended without success, from where it stopped. */
export function retryAgent(writer: RunWriter, agent: AgentState): void {
  const text = `You were stopped (${agent.ended?.cause}) and have now been resumed. Go on with the task.`;
  writer.record({ type: "agent.continued", agent: agent.id, parentToolCallId: null, by: null });
  // An answer that was turned down must not simply be given again.
  if (agent.answer) writer.record({ type: "message.delivered", agent: agent.id, from: "brood", topic: "resume", text });
}
