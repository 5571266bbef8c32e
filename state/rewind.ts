import type { Event, EventOf } from "../protocol/events.ts";
import type { MutableAgentState } from "./state.ts";

/** Of one agent's events, those that lead to its present conversation. */
export function withoutRewound(events: Iterable<Event>): Event[] {
  let upTo = Number.POSITIVE_INFINITY;
  const kept = [...events].reverse().filter((event) => {
    if (event.seq > upTo) return false;
    if (event.type === "agent.rewound") upTo = event.to;
    return event.type !== "agent.rewound";
  });
  return kept.reverse();
}

export function applyRewind(agent: MutableAgentState, _event: EventOf<"agent.rewound">): void {
  agent.answer = agent.doubtedAnswer = agent.session = agent.compaction = undefined;
}
