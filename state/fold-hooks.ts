import type { EventOf } from "../protocol/events.ts";
import type { HookProgress, MutableAgentState } from "./state.ts";

export const noHooksYet = (): HookProgress => ({ start: "startup", isTaskChecked: false, context: [] });

/** What has been refused stays due, so that a resume asks the hooks again. Only a message is gone for good. */
export function applyHooks(agent: MutableAgentState, event: EventOf<"hooks.ended">): void {
  const { moment, letter: id, context, blocked } = event;
  if (moment === "stop") {
    if (agent.answer) agent.answer.stopHooks = { blocked };
    agent.work.wasKeptByHook ||= blocked !== undefined;
  } else if (blocked !== undefined) {
    agent.inbox = agent.inbox.filter((letter) => letter.id !== id);
  } else {
    if (context) agent.hooks.context.push(context);
    if (moment === "start") agent.hooks.start = undefined;
    else if (id === undefined) agent.hooks.isTaskChecked = true;
    for (const letter of agent.inbox) if (letter.id === id && "text" in letter) letter.isChecked = true;
  }
}
