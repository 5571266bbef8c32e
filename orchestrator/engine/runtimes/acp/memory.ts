import { callsOf } from "../../../../protocol/conversation.ts";
import type { Event } from "../../../../protocol/events.ts";
import type { Memory } from "../external/adapter.ts";

/**
 * What a loaded session is sure to hold, by its agent's events. ACP has an agent forget a prompt that it refused, with
 * all that followed, and some also forget one that failed before their first reply.
 */
export function memoryOf(events: Event[]): Memory {
  let memory: Memory = "nothing";
  let hasAnswered = false;
  for (const event of events.slice(events.findLastIndex(({ type }) => type === "agent.session"))) {
    if (event.type !== "model.ended") continue;
    if (event.failure?.cause === "refusal") memory = hasAnswered ? "answers" : "nothing";
    if (!event.reply) continue;
    memory = "all";
    hasAnswered ||= callsOf(event.reply).length === 0;
  }
  return memory;
}
