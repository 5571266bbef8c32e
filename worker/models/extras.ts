import { type Conversation, type ToolResult, type Turn, withoutReasoning } from "../../protocol/conversation.ts";

// Images and past reasoning: what a server may refuse a whole conversation for, and what a model can do without.

export function hasExtras(conversation: Conversation): boolean {
  return conversation.some(
    (entry) => entry.role === "assistant" && (entry.parts.some(({ native }) => native) || hasImages([entry])),
  );
}

export function hasImages(conversation: Conversation): boolean {
  return conversation.some(
    (entry) => entry.role === "assistant" && Object.values(entry.results).some(({ images }) => images?.length),
  );
}

/** Changes the turns before `end`. */
const mapTurns = (conversation: Conversation, change: (turn: Turn) => Turn, end = conversation.length): Conversation =>
  conversation.map((entry, at) => (entry.role === "assistant" && at < end ? change(entry) : entry));

const lastTurnThat = (conversation: Conversation, fits: (turn: Turn) => unknown) =>
  conversation.findLastIndex((entry) => entry.role === "assistant" && fits(entry));

export const withoutImages = (conversation: Conversation) =>
  mapTurns(conversation, (turn) => imagesAsText(turn, "this model takes no images"));

export const withoutExtras = (conversation: Conversation, end?: number) =>
  mapTurns(conversation, (turn) => imagesAsText(withoutReasoning(turn), "the server refused a request with it"), end);

/** What a server has once refused is not put to it again. */
export function withoutRefused(conversation: Conversation): Conversation {
  const end = lastTurnThat(conversation, (turn) => turn.withoutExtras);
  return end === -1 ? conversation : withoutExtras(conversation, end);
}

/**
 * Reasoning is bound to the system prompt, the tools and all the turns before it. So it goes up to the last turn that
 * had others, even if still earlier ones had the present ones.
 */
export function withoutUnbound(conversation: Conversation, binding: string): Conversation {
  return mapTurns(conversation, withoutReasoning, lastTurnThat(conversation, (turn) => turn.binding !== binding) + 1);
}

function imagesAsText(turn: Turn, reason: string): Turn {
  const replaced = ({ images = [], ...result }: ToolResult): ToolResult => ({
    ...result,
    text: result.text + `\n[An image was left out: ${reason}.]`.repeat(images.length),
  });
  const results = Object.entries(turn.results).map(([id, result]) => [id, replaced(result)]);
  return { ...turn, results: Object.fromEntries(results) };
}
