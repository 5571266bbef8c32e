import { type Static, Type } from "typebox";
import { clipMiddle } from "./clip.ts";
import { type Conversation, type Message, type Turn, withoutReasoning } from "./conversation.ts";

/** How to shorten a conversation. The worker and the journal's reader both apply it, and so always agree. */
export const Compaction = Type.Object({
  summary: Type.String(),
  /** How many of the latest entries stay. */
  keep: Type.Integer(),
  /** When even those are too large: the most characters that each of their texts may keep. */
  clip: Type.Optional(Type.Integer()),
});
export type Compaction = Static<typeof Compaction>;

export function compact(conversation: Conversation, { summary, keep, clip }: Compaction): Conversation {
  const cut = conversation.length - keep;
  const recap: Message = { role: "user", from: "brood", text: `A summary of your work so far:\n\n${summary}` };
  const latest = conversation.slice(cut).map((entry) => {
    if (entry.role === "assistant") return clip ? clipTurn(withoutReasoning(entry), clip) : withoutReasoning(entry);
    return clip && entry.from === "child" ? { ...entry, text: clipMiddle(entry.text, clip) } : entry;
  });
  return [...standingOrders(conversation.slice(0, cut)), ...(summary ? [recap] : []), ...latest];
}

/** The task and the latest instruction are kept word for word: a summary could bend them. */
function standingOrders(dropped: Conversation): Message[] {
  const messages = dropped.filter((entry) => entry.role === "user");
  const latest = messages.findLast(({ from }) => from === "person" || from === "parent");
  return messages.filter((message) => message.from === "task" || message === latest);
}

function clipTurn(turn: Turn, limit: number): Turn {
  const clipStrings = (_key: string, value: unknown) => (typeof value === "string" ? clipMiddle(value, limit) : value);
  return {
    ...turn,
    parts: turn.parts.map((part) =>
      part.type === "call"
        ? { ...part, args: JSON.parse(JSON.stringify(part.args), clipStrings) }
        : { ...part, text: clipMiddle(part.text, limit) },
    ),
    results: Object.fromEntries(
      Object.entries(turn.results).map(([id, { images: _, ...result }]) => [
        id,
        { ...result, text: clipMiddle(result.text, limit) },
      ]),
    ),
  };
}
