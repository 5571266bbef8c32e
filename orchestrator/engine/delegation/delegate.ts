import type { ToolResult } from "../../../protocol/conversation.ts";
import type { DelegateArguments } from "../../../protocol/delegation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import { forkOf } from "../../../state/conversation.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { createAgent } from "./create.ts";
import { waitForAgents } from "./wait.ts";

const FORKED = "You are a fork of the agent that made this call. Its result goes to the original, not to you.";

/** The `delegate` tool. */
export async function delegate(attempt: Attempt, call: EventOf<"tool.started">): Promise<ToolResult> {
  const child = await childOf(attempt, call);
  if (!call.args.background) return waitForAgents(attempt, call.span, [child], "result");
  return {
    text: `Agent ${child.id} works in the background. Its answer will come as a message; \`agents\` can wait for it.`,
  };
}

/** However often a crash replays a call, it makes one child. */
export async function childOf(attempt: Attempt, call: EventOf<"tool.started">): Promise<AgentState> {
  const { run, agent, signal } = attempt;
  const { span, toolCallId } = call;
  const args = call.args as DelegateArguments;
  const made = agent.reachedBy.get(toolCallId);
  if (made) return made;
  if (agent.calls.has(toolCallId)) await attempt.waits.until(span, () => isNextInLine(agent, toolCallId));
  const fork = args.context === "fork" ? forkOf(run.writer.eventsOf(agent.id), FORKED) : undefined;
  return createAgent(run, {
    name: args.agent ?? "general",
    task: args.task,
    isolation: args.isolation,
    schema: args.schema,
    options: args,
    caller: { agent, toolCallId, signal },
    foundTools: fork?.foundTools,
    // The parent's task is only background to the child, which has its own.
    history: fork?.history.map((entry) =>
      entry.role === "user" && entry.from === "task" ? { ...entry, from: "brood" } : entry,
    ),
  });
}

/** Children are numbered in the order of the calls, whichever of them a hook, an approval or a snapshot holds up. */
function isNextInLine({ calls, reachedBy }: AgentState, toolCallId: string): boolean {
  for (const [id, { tool }] of calls) if (tool === "delegate" && !reachedBy.has(id)) return id === toolCallId;
  return false;
}
