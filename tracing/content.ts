import type { Attributes } from "@opentelemetry/api";
import { callsOf, type Part, textOf } from "../protocol/conversation.ts";
import type { Event, EventOf } from "../protocol/events.ts";
import { clipMiddle } from "../system/text/clip.ts";
import type { SpanEnd, SpanStart } from "./attributes.ts";
import { BROOD, GEN_AI } from "./names.ts";

/** A tool's whole result still fits. */
const MAX_TEXT_CHARACTERS = 64_000;
/** A span has two such attributes at most, and must fit one request. */
const MAX_JSON_BYTES = 400_000;
const MIN_TEXT_CHARACTERS = 100;
/** A span may have any number of recoveries. */
const MAX_FAILURE_CHARACTERS = 4000;
const MAX_MESSAGES = 8;

const clip = (text: string) => clipMiddle(text, MAX_TEXT_CHARACTERS);
const textMessage = (role: string, content: string) => ({ role, parts: [{ type: "text", content }] });
const asInput = (texts: string[]) => ({ [GEN_AI.inputMessages]: json(texts.map((text) => textMessage("user", text))) });
const asOutput = (text: string) => ({
  [GEN_AI.outputMessages]: json([{ ...textMessage("assistant", text), finish_reason: "stop" }]),
});

/** Its texts are cut until it fits. What is too large even then, such as a list of numbers, becomes one cut text. */
function json(value: unknown): string {
  for (let limit = MAX_TEXT_CHARACTERS; limit >= MIN_TEXT_CHARACTERS; ) {
    let longest = 0;
    const text = JSON.stringify(value, (_, part) => {
      if (typeof part !== "string") return part;
      longest = Math.max(longest, part.length);
      return clipMiddle(part, limit);
    });
    const bytes = Buffer.byteLength(JSON.stringify(text)); // OTLP's JSON escapes it a second time.
    if (bytes <= MAX_JSON_BYTES) return text;
    limit = Math.floor(0.9 * Math.min(limit, longest) * (MAX_JSON_BYTES / bytes));
  }
  return json(JSON.stringify(value));
}

interface Told {
  task: string;
  /** What a person or its parent has asked since. */
  later: string[];
  /** All that it was told since its last reply. Whole conversations would make a trace quadratic. */
  unanswered: string[];
  answer?: string;
  /** The start of an answer that was cut off, and that it was asked to finish. */
  answerSoFar?: string;
}

/** Everything that a person, a model, a tool or a server wrote. It reaches a span through here, or not at all. */
export class CapturedContent {
  readonly #agents = new Map<string, Told>();

  note(event: Event): void {
    if ((event.type === "agent.created" || event.type === "agent.continued") && event.task !== undefined)
      this.#agents.set(event.agent, { task: clip(event.task), later: [], unanswered: [clip(event.task)] });
    const told = "agent" in event ? this.#agents.get(event.agent ?? "") : undefined;
    if (!told) return;
    if (event.type === "message.delivered") {
      const text = clip(event.text);
      told.unanswered = [...told.unanswered, text].slice(-MAX_MESSAGES);
      if (event.from === "person" || event.from === "parent")
        told.later = [...told.later, text].slice(1 - MAX_MESSAGES);
      if (told.answer !== undefined) told.answerSoFar = event.topic === "length" ? told.answer : undefined;
      told.answer = undefined;
    }
    if (event.type === "model.ended" && event.reply) {
      const { reply } = event;
      told.answer = callsOf(reply).length === 0 ? (told.answerSoFar ?? "") + textOf(reply) : undefined;
      [told.unanswered, told.answerSoFar] = [[], undefined];
    }
  }

  atStart(event: SpanStart): Attributes {
    if (event.type === "tool.started") return { [GEN_AI.toolArguments]: json(event.args) };
    if (event.type === "run.started") return event.plan && "task" in event.plan ? asInput([event.plan.task]) : {};
    if (event.type === "model.started" && event.purpose === "cache") return {};
    const told = this.#agents.get(event.agent);
    const texts = told && (event.type === "attempt.started" ? [told.task, ...told.later] : told.unanswered);
    return texts?.length ? asInput(texts) : {};
  }

  atEnd(event: SpanEnd): Attributes {
    switch (event.type) {
      case "tool.ended":
        return { [GEN_AI.toolResult]: clip(event.result) };
      case "run.ended":
        return event.result === undefined ? {} : asOutput(event.result);
      case "attempt.ended": {
        const told = this.#agents.get(event.agent);
        const answer = event.status === "ok" ? told?.answer : undefined;
        return { ...(told && asInput([told.task, ...told.later])), ...(answer !== undefined && asOutput(answer)) };
      }
      case "model.ended": {
        const { reply, finishReason } = event;
        const message = reply && { role: "assistant", parts: reply.parts.map(partOf), finish_reason: finishReason };
        return { [GEN_AI.outputMessages]: message && json([message]) };
      }
    }
  }

  /** A server's complaint may quote the prompt. */
  explain(error: string, event: SpanEnd): string {
    const message = "failure" in event ? event.failure?.message : "message" in event ? event.message : undefined;
    return message ? `${error}: ${clipMiddle(message, MAX_FAILURE_CHARACTERS)}` : error;
  }

  ofRecovery({ message }: EventOf<"recovery">): Attributes {
    return { [BROOD.message]: message && clipMiddle(message, MAX_FAILURE_CHARACTERS) };
  }
}

function partOf(part: Part) {
  if (part.type === "call") return { type: "tool_call", id: part.id, name: part.name, arguments: part.args };
  return { type: part.type, content: part.text };
}
