import { compact } from "../protocol/compaction.ts";
import { type Conversation, callsOf, type Turn } from "../protocol/conversation.ts";
import type { Event } from "../protocol/events.ts";
import { isSideRequest } from "./counted-usage.ts";
import { withoutRewound } from "./rewind.ts";

/**
 * An agent's conversation as its model would see it after these events, which are all that agent's. `withSeq` gives
 * each message, reply and result the `seq` of the event that brought it.
 */
export const conversationOf = (events: Iterable<Event>, options?: { withSeq: boolean }) =>
  conversationAfter(withoutRewound(events), options);

/** The same for events of which none has been rewound. It keeps none of them. */
export function conversationAfter(events: Iterable<Event>, { withSeq = false } = {}): Conversation {
  let conversation: Conversation = [];
  let turn: Turn | undefined;
  let isSummary = false;
  for (const event of events) {
    const numbered = <Entry extends object>(entry: Entry) => (withSeq ? { ...entry, seq: event.seq } : entry);
    switch (event.type) {
      case "agent.created":
        conversation = [...(event.history ?? [])];
        if (!hasTask(conversation)) {
          conversation.push(numbered({ role: "user", from: "task", text: event.task }));
        }
        break;
      case "agent.continued":
        if (event.task !== undefined) conversation = [numbered({ role: "user", from: "task", text: event.task })];
        break;
      case "message.delivered": {
        // After a rewind to before the task, the person's next message is the task.
        const from = event.from === "person" && !hasTask(conversation) ? "task" : event.from;
        conversation.push(numbered({ role: "user", from, text: event.text }));
        break;
      }
      case "model.started":
        if (!isSideRequest(event)) isSummary = event.purpose === "summary";
        break;
      case "model.ended":
        if (!event.reply || isSummary) break;
        turn = numbered<Turn>({ role: "assistant", ...event.reply, results: {} });
        conversation.push(turn);
        break;
      case "tool.ended":
        if (turn && !event.replay && callsOf(turn).some(({ id }) => id === event.toolCallId)) {
          turn.results[event.toolCallId] = numbered({
            text: event.result,
            isError: event.status !== "ok",
            images: event.images,
          });
        }
        break;
      case "agent.ended":
      case "agent.rewound":
        // Whoever continues an agent that was stopped between two steps must not set its old calls off.
        if (turn) answerOpenCalls(turn, "This call was interrupted: the agent was stopped before it finished.");
        break;
      case "agent.compacted":
        conversation = compact(conversation, event);
        break;
    }
  }
  return conversation;
}

/** The deferred tools that an event gives its agent. They stay with it when their search is compacted away. */
export const toolsFoundIn = (event: Event) =>
  (event.type === "agent.created" ? event.foundTools : event.type === "tool.ended" ? event.found : undefined) ?? [];

/**
 * What another agent needs to start from where this one is. Calls that are still open are answered with `note`. Reasoning
 * stays, as it is part of what a cache holds: a worker leaves it out under another model, system prompt or tools.
 */
export function forkOf(events: Event[], note: string): { history: Conversation; foundTools: string[] } {
  const history = conversationOf(events).map((entry) => {
    if (entry.role === "user") return entry;
    const turn = { ...entry, results: { ...entry.results } };
    answerOpenCalls(turn, note);
    return turn;
  });
  return { history, foundTools: [...new Set(withoutRewound(events).flatMap(toolsFoundIn))] };
}

const hasTask = (conversation: Conversation) =>
  conversation.some((entry) => entry.role === "user" && entry.from === "task");

function answerOpenCalls(turn: Turn, text: string): void {
  for (const { id } of callsOf(turn)) turn.results[id] ??= { text, isError: true };
}
