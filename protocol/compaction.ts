import { type Static, Type } from "typebox";
import { clipMiddle } from "../system/text/clip.ts";
import { type Conversation, callsOf, type Message, type Turn, withoutReasoning } from "./conversation.ts";

/** The share of a window above which what must stay in it leaves too little for the work. */
export const CROWDED_WINDOW = 0.7;
/** The share of the window at which a conversation is compacted. The rest is room for a reply and its results. */
export const NEARLY_FULL = 0.8;

/** How to shorten a conversation. The worker and the journal's reader both apply it, and so always agree. */
export const Compaction = Type.Object({
  summary: Type.String(),
  /** How many of the latest entries stay. */
  keep: Type.Integer(),
  /** When even those are too large: the most characters that each of their texts may keep. */
  clip: Type.Optional(Type.Integer()),
  /** When the earlier instructions alone would crowd out the work: the most characters that each may keep. */
  clipInstructions: Type.Optional(Type.Integer()),
});
export type Compaction = Static<typeof Compaction>;

export function compact(
  conversation: Conversation,
  { summary, keep, clip, clipInstructions }: Compaction,
): Conversation {
  const cut = conversation.length - keep;
  const recap: Message = { role: "user", from: "brood", text: `A summary of your work so far:\n\n${summary}` };
  const latest = conversation.slice(cut).map((entry) => {
    if (entry.role === "assistant") return clip ? clipTurn(withoutReasoning(entry), clip) : withoutReasoning(entry);
    return clip && entry.from === "child" ? { ...entry, text: clipMiddle(entry.text, clip) } : entry;
  });
  return [...instructionsIn(conversation.slice(0, cut), clipInstructions), ...(summary ? [recap] : []), ...latest];
}

/** What the person and the parent have said is kept word for word, because a summary could bend it. */
export function instructionsIn(conversation: Conversation, clip?: number): Message[] {
  const instructions = conversation.flatMap((entry) => {
    if (entry.role === "assistant") return answersIn(entry);
    return entry.from === "child" || entry.from === "brood" ? [] : [entry];
  });
  return instructions.map((message) =>
    clip && message.from !== "task" && message !== instructions.at(-1)
      ? { ...message, text: clipMiddle(message.text, clip) }
      : message,
  );
}

function answersIn(turn: Turn): Message[] {
  return callsOf(turn).flatMap(({ id, name, args }): Message[] => {
    const result = turn.results[id];
    if (name !== "ask" || !result || result.isError) return [];
    const from = args.to === "parent" ? "parent" : "person";
    return [{ role: "user", from, text: `You asked: ${args.question}\nThe answer: ${result.text}` }];
  });
}

function clipTurn(turn: Turn, limit: number): Turn {
  const isAnswer = (id: string) => callsOf(turn).some((call) => call.id === id && call.name === "ask");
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
        isAnswer(id) ? result : { ...result, text: clipMiddle(result.text, limit) },
      ]),
    ),
  };
}
