import { type Static, Type } from "typebox";

/**
 * What one API needs back on later requests (a signature, an item id, encrypted reasoning). Only that API's
 * adapter reads it, and only for the model that wrote it.
 */
const native = Type.Optional(Type.Record(Type.String(), Type.Unknown()));

export const ToolCall = Type.Object({
  type: Type.Literal("call"),
  id: Type.String(),
  name: Type.String(),
  /** Empty when the model's arguments were not a JSON object. */
  args: Type.Record(Type.String(), Type.Unknown()),
  /** Why this call must not run, in words for the model: its arguments were cut off or malformed. */
  fault: Type.Optional(Type.String()),
  native,
});
export type ToolCall = Static<typeof ToolCall>;

export const Part = Type.Union([
  Type.Object({
    type: Type.Literal("text"),
    text: Type.String(),
    /** Commentary on the way, which the model itself marked as no part of its answer. */
    aside: Type.Optional(Type.Boolean()),
    native,
  }),
  Type.Object({ type: Type.Literal("reasoning"), text: Type.String(), native }),
  ToolCall,
]);
export type Part = Static<typeof Part>;

export const Reply = Type.Object({
  /** `provider/id`, as it was asked for. */
  model: Type.String(),
  parts: Type.Array(Part),
  /** The model was stopped before it had finished. */
  cutOff: Type.Optional(Type.Boolean()),
  /** It made no call, but wrote one out in its text. */
  callAsText: Type.Optional(Type.Boolean()),
  /** A digest of the system prompt and the tools, to which its reasoning is bound. */
  binding: Type.Optional(Type.String()),
  /** The server took its request only without images and past reasoning, so those before it stay out. */
  withoutExtras: Type.Optional(Type.Boolean()),
});
export type Reply = Static<typeof Reply>;

export const Image = Type.Object({ mimeType: Type.String(), data: Type.String({ description: "base64" }) });
export type Image = Static<typeof Image>;

export const ToolResult = Type.Object({
  text: Type.String(),
  isError: Type.Optional(Type.Boolean()),
  images: Type.Optional(Type.Array(Image)),
  /** Deferred tools that this call found. They are offered from the next request on. */
  found: Type.Optional(Type.Array(Type.String())),
});
export type ToolResult = Static<typeof ToolResult>;

export const Sender = Type.Enum(["task", "person", "parent", "child", "brood"]);
export type Sender = Static<typeof Sender>;

export const Message = Type.Object({ role: Type.Literal("user"), from: Sender, text: Type.String() });
export type Message = Static<typeof Message>;

/** A reply with the results of its calls, by call id. Being one value, nothing can part a call from its result. */
export const Turn = Type.Object({
  role: Type.Literal("assistant"),
  ...Reply.properties,
  results: Type.Record(Type.String(), ToolResult),
});
export type Turn = Static<typeof Turn>;

export const Conversation = Type.Array(Type.Union([Message, Turn]));
export type Conversation = Static<typeof Conversation>;

export function callsOf(reply: Pick<Reply, "parts">): ToolCall[] {
  return reply.parts.filter((part) => part.type === "call");
}

/** What the model said: its answer if it marked one, else all its text. */
export function textOf(reply: Pick<Reply, "parts">): string {
  const texts = reply.parts.filter((part) => part.type === "text");
  const answer = texts.filter((part) => !part.aside);
  return (answer.length > 0 ? answer : texts).map((part) => part.text).join("");
}

/** Reasoning is bound to the model and the history that produced it, so it goes when either changes. */
export function withoutReasoning(turn: Turn): Turn {
  const parts = turn.parts.filter((part) => part.type !== "reasoning").map(({ native: _, ...part }) => part);
  return { ...turn, parts };
}
