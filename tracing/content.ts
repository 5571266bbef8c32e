import type { Attributes } from "@opentelemetry/api";
import type { Part } from "../protocol/conversation.ts";
import type { Event, EventOf } from "../protocol/events.ts";
import { clipMiddle } from "../system/text/clip.ts";
import type { SpanEnd, SpanStart } from "./attributes.ts";
import { BROOD, GEN_AI } from "./names.ts";

/** Collectors refuse large spans, and with them the whole batch. A tool's whole result still fits. */
const MAX_TEXT_CHARACTERS = 64_000;
const MESSAGES_A_REQUEST = 8;

const clip = (text: string) => clipMiddle(text, MAX_TEXT_CHARACTERS);
const json = (value: unknown) => JSON.stringify(value, (_, part) => (typeof part === "string" ? clip(part) : part));
const textMessage = (role: string, content: string) => ({ role, parts: [{ type: "text", content }] });

/** Everything that a person, a model, a tool or a server wrote. It reaches a span through here, or not at all. */
export class CapturedContent {
  /** By agent: what it was told since its last reply. Whole conversations would make a trace quadratic. */
  readonly #unanswered = new Map<string, string[]>();

  note(event: Event): void {
    if (event.type === "agent.created") this.#tell(event.agent, event.task);
    if (event.type === "message.delivered") this.#tell(event.agent, event.text);
    if (event.type === "model.ended" && event.reply) this.#unanswered.delete(event.agent);
  }

  atStart(event: SpanStart): Attributes {
    if (event.type === "tool.started") return { [GEN_AI.toolArguments]: json(event.args) };
    const task = event.type === "run.started" && event.plan && "task" in event.plan ? [event.plan.task] : undefined;
    const texts = event.type === "run.started" ? task : this.#unanswered.get(event.agent);
    return { [GEN_AI.inputMessages]: texts && json(texts.map((text) => textMessage("user", text))) };
  }

  atEnd(event: SpanEnd): Attributes {
    if (event.type === "tool.ended") return { [GEN_AI.toolResult]: clip(event.result) };
    if (event.type === "run.ended" && event.result !== undefined) {
      return { [GEN_AI.outputMessages]: json([{ ...textMessage("assistant", event.result), finish_reason: "stop" }]) };
    }
    if (event.type !== "model.ended" || !event.reply) return {};
    const message = { role: "assistant", parts: event.reply.parts.map(partOf), finish_reason: event.finishReason };
    return { [GEN_AI.outputMessages]: json([message]) };
  }

  /** A server's complaint may quote the prompt. */
  explain(error: string, event: SpanEnd): string {
    const message = "failure" in event ? event.failure?.message : "message" in event ? event.message : undefined;
    return message ? `${error}: ${clip(message)}` : error;
  }

  ofRecovery({ message }: EventOf<"recovery">): Attributes {
    return { [BROOD.message]: message && clip(message) };
  }

  #tell(agent: string, text: string): void {
    this.#unanswered.set(agent, [...(this.#unanswered.get(agent) ?? []), clip(text)].slice(-MESSAGES_A_REQUEST));
  }
}

function partOf(part: Part) {
  if (part.type === "call") return { type: "tool_call", id: part.id, name: part.name, arguments: part.args };
  return { type: part.type, content: part.text };
}
