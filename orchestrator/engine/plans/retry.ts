import type { AgentState, RunState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";

/** What a person adds to a start. It is for the lead, or for the tasks of a batch that have failed. */
export interface Correction {
  message?: string;
  /** Whether those tasks start over. */
  fresh?: boolean;
  /** In place of a message, for a lead that has answered. */
  compact?: { instructions?: string };
}

/** Whether an agent had failed when the run last stopped for a failure. Any other suspension tries nothing again. */
export function hasFailedBefore({ lastFailure }: RunState, { ended }: AgentState): boolean {
  return ended?.status === "failed" && ended.seq < (lastFailure?.seq ?? 0);
}

/** No call and no agent waits for its next answer. With a `task` it starts over. */
export function continueTopLevel(writer: RunWriter, agent: string, task?: string): void {
  writer.record({
    type: "agent.continued",
    agent,
    parentToolCallId: null,
    by: null,
    ...(task !== undefined && { task }),
  });
}

export function giveMessage(writer: RunWriter, { id, ended }: AgentState, text: string): void {
  if (ended) continueTopLevel(writer, id);
  writer.record({ type: "message.queued", agent: id, from: "person", text });
}

/** Continues a top-level agent that ended without success, from where it stopped. */
export function retryAgent(writer: RunWriter, agent: AgentState): void {
  const text = `You were stopped (${agent.ended?.cause}) and have now been resumed. Go on with the task.`;
  continueTopLevel(writer, agent.id);
  // An answer that was turned down must not simply be given again.
  if (agent.answer) writer.record({ type: "message.delivered", agent: agent.id, from: "brood", topic: "resume", text });
}
