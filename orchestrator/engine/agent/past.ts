import type { Assignment } from "../../../protocol/assignment.ts";
import type { Event, EventOf } from "../../../protocol/events.ts";
import { conversationAfter, toolsFoundIn } from "../../../state/conversation.ts";
import { presentEventsOf } from "../../../state/rewind.ts";
import type { AgentState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";

type Past = Pick<Assignment, "conversation" | "interruptedCalls" | "foundTools" | "seen">;

/** What a new worker is told of its agent's work so far. In one pass, so that what was compacted away is never all in memory. */
export function pastOf(writer: RunWriter, agent: AgentState): Past {
  const found = new Set<string>();
  const interruptedCalls: string[] = [];
  const sightings: Pick<EventOf<"tool.ended">, "tool" | "toolCallId" | "seen">[] = [];
  const note = (event: Event) => {
    for (const name of toolsFoundIn(event)) found.add(name);
    if (event.type !== "tool.ended") return event;
    const { tool, toolCallId, seen, status, replay } = event;
    if (status === "interrupted" && !replay) interruptedCalls.push(toolCallId);
    if (seen) sightings.push({ tool, toolCallId, seen });
    return event;
  };
  const conversation = conversationAfter(presentEventsOf(agent, writer.readEventsOf(agent.id)).map(note));
  const last = conversation.at(-1);
  const open = last?.role === "assistant" ? last.results : {};
  return {
    conversation,
    interruptedCalls,
    foundTools: [...found],
    seen: sightings.flatMap(({ tool, toolCallId, seen }) =>
      seen ? { ...seen, isJustRead: tool === "read" && Object.hasOwn(open, toolCallId) } : [],
    ),
  };
}
