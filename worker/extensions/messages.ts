import { Type } from "typebox";
import { Value } from "typebox/value";
import { type Conversation, callsOf, type Part, type ToolResult, type Turn } from "../../protocol/conversation.ts";
import type { AgentMessage, CallContent, TextContent, ThinkingContent } from "../../protocol/extension.ts";
import { contentOf, resultOf } from "../content.ts";

const LEFT_OUT = "[Left out.]";

const AssistantContent = Type.Array(
  Type.Union([
    Type.Object({ type: Type.Literal("text"), text: Type.String() }),
    Type.Object({ type: Type.Literal("thinking") }),
    Type.Object({
      type: Type.Literal("toolCall"),
      id: Type.String({ minLength: 1 }),
      name: Type.String(),
      arguments: Type.Record(Type.String(), Type.Unknown()),
    }),
  ]),
);

/** A conversation as the flat list that hooks see. It shares nothing with the original. */
export function messagesOf(conversation: Conversation): AgentMessage[] {
  return conversation.flatMap((entry): AgentMessage[] => {
    if (entry.role === "user") return [{ role: "user", content: [{ type: "text", text: entry.text }] }];
    const results = callsOf(entry).map(({ id, name }): AgentMessage => {
      const result = entry.results[id] ?? { text: LEFT_OUT };
      return {
        role: "toolResult",
        toolCallId: id,
        toolName: name,
        content: contentOf(result),
        isError: result.isError ?? false,
      };
    });
    return [{ role: "assistant", content: entry.parts.map(contentOfPart) }, ...results];
  });
}

/**
 * Whatever a hook has dropped or moved, this is a conversation that every API takes: it starts with a user's message,
 * nothing in it is empty, and each call appears once, with one result. It has no reasoning.
 */
export function conversationFrom(given: AgentMessage[]): Conversation {
  const messages: AgentMessage[] = JSON.parse(JSON.stringify(given));
  const results = new Map<string, ToolResult>();
  for (const message of messages) {
    if (message.role === "toolResult")
      results.set(message.toolCallId, { ...resultOf(message.content), isError: message.isError === true });
  }

  const seen = new Set<string>();
  const conversation = messages.flatMap((message): Conversation => {
    if (message.role === "toolResult") return [];
    if (message.role === "user") {
      const text = typeof message.content === "string" ? message.content : resultOf(message.content).text;
      return text.trim() ? [{ role: "user", from: "brood", text: text.toWellFormed() }] : [];
    }
    if (message.role !== "assistant" || !Value.Check(AssistantContent, message.content))
      throw new Error("Each message must be { role: user, assistant or toolResult, content: [ … ] }.");
    const parts = message.content.flatMap((content) => partsOf(content, seen));
    const answers = callsOf({ parts }).map(({ id }) => [id, results.get(id) ?? { text: LEFT_OUT }]);
    const turn: Turn = { role: "assistant", model: "", parts, results: Object.fromEntries(answers) };
    return parts.length > 0 ? [turn] : [];
  });
  if (conversation.length === 0) throw new Error("The hook left no message.");
  return conversation[0]?.role === "user"
    ? conversation
    : [{ role: "user", from: "brood", text: LEFT_OUT }, ...conversation];
}

function contentOfPart(part: Part): TextContent | ThinkingContent | CallContent {
  if (part.type === "text") return { type: "text", text: part.text };
  if (part.type === "reasoning") return { type: "thinking", thinking: part.text };
  return { type: "toolCall", id: part.id, name: part.name, arguments: structuredClone(part.args) };
}

function partsOf(content: TextContent | ThinkingContent | CallContent, seen: Set<string>): Part[] {
  if (content.type === "text") return content.text.trim() ? [{ type: "text", text: content.text.toWellFormed() }] : [];
  if (content.type === "thinking" || seen.has(content.id)) return [];
  seen.add(content.id);
  return [{ type: "call", id: content.id, name: content.name, args: content.arguments }];
}
