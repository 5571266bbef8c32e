import type { Event } from "../protocol/events.ts";
import { applyRewind } from "./rewind.ts";
import type { MutableAgentState, MutableRunState } from "./state.ts";

/** What a person has done to an agent, short of ending it. */
export function applySteering(agent: MutableAgentState, event: Event): void {
  switch (event.type) {
    case "agent.interrupted":
      agent.isInterrupted = true;
      if (event.text !== undefined)
        agent.inbox.push({ id: event.seq, from: "person", text: event.text, followUp: false });
      // Whoever has typed a message and then interrupts wants it read now.
      agent.isHeld = event.hold && !agent.inbox.some(({ from }) => from === "person");
      break;
    case "message.queued":
      if (event.from === "person") agent.isHeld = false;
      break;
    case "model.started":
      if (agent.modelRequest === event) agent.isInterrupted = false;
      break;
    case "agent.ended":
      agent.isInterrupted = agent.isHeld = false;
      break;
    case "agent.configured":
      if (event.model) [agent.chosenModel, agent.fallbackModel] = [event.model, undefined];
      agent.chosenEffort = event.effort ?? agent.chosenEffort;
      break;
    case "agent.rewound":
      applyRewind(agent, event);
      break;
  }
}

/** For `top` and all below it, or for the whole run. An agent that is made later takes after its parent. */
export function setPaused(run: MutableRunState, top: string | undefined, isPaused: boolean): void {
  const set = (agent: MutableAgentState | undefined): void => {
    if (!agent) return;
    if (agent.isPaused) agent.failures.retryingSince = undefined;
    agent.isPaused = isPaused;
    agent.isHeld &&= isPaused;
    agent.children.forEach(set);
  };
  if (top === undefined) run.isPaused = isPaused;
  (top === undefined ? run.topLevel : [run.agents.get(top)]).forEach(set);
}
