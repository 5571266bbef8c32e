import type { Event, EventOf } from "../protocol/events.ts";
import type { AgentState, MutableAgentState } from "./state.ts";

/** Of one agent's events, those that lead to its present conversation, with the rewinds on the way. */
export function withoutRewound(events: Iterable<Event>): Event[] {
  let upTo = Number.POSITIVE_INFINITY;
  const kept = [...events].reverse().filter((event) => {
    if (event.seq > upTo) return false;
    if (event.type === "agent.rewound") upTo = event.to;
    return true;
  });
  return kept.reverse();
}

/** Only an agent that has ended is rewound, so no call of it is open, and its limits begin anew when it is continued. */
export function applyRewind(agent: MutableAgentState, event: EventOf<"agent.rewound">): void {
  const { seq: id, note, answer, start } = event;
  agent.rewinds = [...(agent.rewinds ?? []), event];
  agent.doubtedAnswer = agent.session = agent.compaction = undefined;
  agent.answer = answer === undefined ? undefined : { text: answer, cutOff: false, isGiven: true, stopHooks: {} };
  agent.answerSoFar = "";
  agent.earlierAnswers = [];
  agent.refusedAnswers = [];
  agent.answers.clear();
  agent.context.tokens = event.contextTokens ?? 0;
  agent.compactable = event.compactable ?? false;
  agent.changedFacts = event.changedFacts;
  agent.areTodosDue = event.areTodosDue;
  agent.hasMoved = event.hasMoved;
  agent.hooks = { start, isTaskChecked: true, context: [] };
  agent.inbox = note === undefined ? [] : [{ id, from: "brood", text: note, followUp: false, isMinor: true }];
}

/** Of an agent's events, those on its present branch since it last started over. It reads them only as they are asked for. */
export function presentEventsOf({ startedOverSeq = 0, rewinds = [] }: AgentState, events: Iterable<Event>) {
  const inEffect = withoutRewound(rewinds).filter((event) => event.type === "agent.rewound");
  return Iterator.from(events).filter(
    ({ seq }) => seq >= startedOverSeq && !inEffect.some((rewind) => rewind.to < seq && seq < rewind.seq),
  );
}
