import type { Attributes } from "@opentelemetry/api";
import { providerOf } from "../protocol/assignment.ts";
import type { EventOf } from "../protocol/events.ts";
import { clipLine } from "../system/text/clip.ts";
import { BROOD, ERROR_TYPE, GEN_AI, OPERATIONS } from "./names.ts";

// What spans and metrics always say. Nothing here reads a task, a reply, an argument, a result or a failure's message.

type Spanned = keyof typeof OPERATIONS;
export type SpanStart = EventOf<`${Spanned}.started`>;
export type SpanEnd = EventOf<`${Spanned}.ended`>;

/** A model can call a tool by any name at all. */
const MAX_TOOL_NAME_CHARACTERS = 128;

export function atStart(
  event: SpanStart,
  agent?: { name: string; parentToolCallId: string | null },
): { name: string; isClient?: boolean; attributes: Attributes } {
  const named = (operation: string, subject: string, attributes: Attributes) => ({
    name: `${operation} ${subject}`,
    attributes: { [GEN_AI.operation]: operation, [BROOD.runId]: event.run, ...attributes },
  });
  if (event.type === "run.started") return named(OPERATIONS.run, "brood", { [GEN_AI.workflowName]: "brood" });
  const ofAgent = {
    [BROOD.agentId]: event.agent,
    [BROOD.parentToolCallId]: agent?.parentToolCallId ?? undefined,
    [GEN_AI.agentName]: agent?.name,
    [GEN_AI.conversation]: `${event.run}/${event.agent}`,
  };
  switch (event.type) {
    case "attempt.started":
      return named(OPERATIONS.attempt, agent?.name ?? event.agent, { ...ofAgent, [BROOD.runtime]: event.runtime });
    case "model.started": {
      const attributes = { ...ofAgent, ...ofModel(event.model), [BROOD.purpose]: event.purpose };
      return { ...named(OPERATIONS.model, idOf(event.model), attributes), isClient: true };
    }
    case "tool.started": {
      const tool = clipLine(event.tool, MAX_TOOL_NAME_CHARACTERS);
      return named(OPERATIONS.tool, tool, {
        ...ofAgent,
        [BROOD.parentToolCallId]: event.parentToolCallId ?? undefined,
        [GEN_AI.toolName]: tool,
        [GEN_AI.toolCallId]: event.toolCallId,
      });
    }
  }
}

/** Only `chat` spans carry usage, so that a sum over any part of a trace counts each token once. */
export function atEnd(event: SpanEnd): Attributes {
  const error = { [ERROR_TYPE]: errorOf(event) };
  if (event.type === "run.ended") return { ...error, [BROOD.runStatus]: event.status };
  if (event.type !== "model.ended") return error;
  return {
    ...error,
    [GEN_AI.responseModel]: event.responseModel,
    [GEN_AI.finishReasons]: event.finishReason ? [event.finishReason] : undefined,
    [GEN_AI.inputTokens]: event.usage?.input,
    [GEN_AI.outputTokens]: event.usage?.output,
    [GEN_AI.cacheReadTokens]: event.usage?.cachedInput,
    [GEN_AI.cacheWriteTokens]: event.usage?.cacheWrite,
    [BROOD.cost]: event.usage?.cost ?? undefined,
  };
}

/** Why a span did not end well, in one word: the failure's cause where it has one. */
export function errorOf(event: SpanEnd): string | undefined {
  if (event.status === "ok" || event.status === "succeeded") return undefined;
  if (event.type === "run.ended") return event.cause ?? event.status;
  if (event.type === "tool.ended") return event.status === "error" ? "tool_error" : event.status;
  return event.failure?.cause ?? event.status;
}

export function ofModel(model: string): Attributes {
  return { [GEN_AI.provider]: providerOf(model), [GEN_AI.requestModel]: idOf(model) };
}

const idOf = (model: string) => model.slice(model.indexOf("/") + 1);

/** The name repeats the cause and the action, because Zipkin's format keeps nothing else of an event. */
export function ofRecovery(event: EventOf<"recovery">): { name: string; attributes: Attributes } {
  return {
    name: `recovery: ${event.action} after ${event.cause}`,
    attributes: {
      [BROOD.agentId]: event.agent,
      [BROOD.cause]: event.cause,
      [BROOD.action]: event.action,
      [BROOD.delayMs]: event.delayMs,
      [BROOD.nextModel]: event.model,
    },
  };
}
