import type { Attributes, Link, SpanContext } from "@opentelemetry/api";
import { providerOf } from "../protocol/assignment.ts";
import type { EventOf } from "../protocol/events.ts";
import type { Plan } from "../protocol/plan.ts";
import type { Usage } from "../protocol/usage.ts";
import { batchTaskOf, taskIdOf } from "../state/batch.ts";
import { depthOf } from "../state/tree.ts";
import { clipLine } from "../system/text/clip.ts";
import { BROOD, ERROR_TYPE, EXIT_CODE, GEN_AI, LANGFUSE, OPERATIONS, PROVIDERS, TOTAL } from "./names.ts";

// What spans and metrics always say. But for an agent's label, nothing here reads a task, a reply, an argument, a result
// or a failure's message.

type Spanned = keyof typeof OPERATIONS;
export type SpanStart = EventOf<`${Spanned}.started`>;
export type SpanEnd = EventOf<`${Spanned}.ended`>;

/** A model can call a tool by any name at all, and a batch can give a task any id. */
const MAX_NAME_CHARACTERS = 128;

/** What a span says of its run. The name is that of the start that it lies in. */
export interface RunLabels {
  name?: string;
  plan?: Plan;
}

export function atStart(
  event: SpanStart,
  { name, plan }: RunLabels,
  agent?: { name: string; label?: string; parentToolCallId: string | null },
): { name: string; isClient?: boolean; attributes: Attributes } {
  const named = (operation: string, subject: string, attributes: Attributes) => ({
    name: `${operation} ${subject}`,
    attributes: {
      [GEN_AI.operation]: operation,
      [BROOD.runId]: event.run,
      [LANGFUSE.session]: event.run,
      [BROOD.runName]: name,
      ...attributes,
    },
  });
  if (event.type === "run.started")
    return named(OPERATIONS.run, name ?? "brood", { [GEN_AI.workflowName]: name ?? "brood" });
  const taskId = plan && taskIdOf(plan, event.agent);
  const label = clipLine(agent?.label ?? "", MAX_NAME_CHARACTERS) || undefined;
  const ofAgent = {
    [BROOD.agentId]: event.agent,
    [BROOD.agentLabel]: label,
    [BROOD.taskId]: taskId,
    [BROOD.parentToolCallId]: agent?.parentToolCallId ?? undefined,
    [GEN_AI.agentName]: agent?.name,
    [GEN_AI.conversation]: `${event.run}/${event.agent}`,
  };
  switch (event.type) {
    case "attempt.started": {
      // A bare number would tell a reader nothing, and a child's span lies under its task's.
      const givenId = label ?? (plan && depthOf(event.agent) === 0 && batchTaskOf(plan, event.agent)?.id);
      const subject = `${agent?.name ?? event.agent}${givenId ? ` [${clipLine(givenId, MAX_NAME_CHARACTERS)}]` : ""}`;
      return named(OPERATIONS.attempt, subject, {
        ...ofAgent,
        [GEN_AI.provider]: event.model && providerName(event.model),
        [BROOD.runtime]: event.runtime,
      });
    }
    case "model.started": {
      const attributes = { ...ofAgent, ...ofModel(event.model), [BROOD.purpose]: event.purpose };
      return { ...named(OPERATIONS.model, idOf(event.model), attributes), isClient: true };
    }
    case "tool.started": {
      const tool = clipLine(event.tool, MAX_NAME_CHARACTERS);
      return named(OPERATIONS.tool, tool, {
        ...ofAgent,
        [BROOD.parentToolCallId]: event.parentToolCallId ?? undefined,
        [GEN_AI.toolName]: tool,
        [GEN_AI.toolCallId]: event.toolCallId,
      });
    }
  }
}

/** Where a start comes from: the one before it, or else a fork's origin. The attributes are for Zipkin's format, which has no links. */
export function originOf(
  { plan }: EventOf<"run.started">,
  previous?: SpanContext,
): { links: Link[]; attributes: Attributes } {
  const link = (context: SpanContext, kind: string) => [{ context, attributes: { [BROOD.link]: kind } }];
  if (previous) return { links: link(previous, "resume"), attributes: { [BROOD.previousSpan]: previous.spanId } };
  const origin = plan?.kind === "task" ? plan.forkedFrom : undefined;
  if (!origin) return { links: [], attributes: {} };
  const context = { traceId: origin.traceId, spanId: origin.span, traceFlags: 1 };
  return { links: link(context, "fork"), attributes: { [BROOD.forkedFrom]: origin.run } };
}

/** Only `chat` spans carry usage under these names, so that a sum over any part of a trace counts each token once. */
export function atEnd(event: SpanEnd): Attributes {
  const error = { [ERROR_TYPE]: errorOf(event) };
  if (event.type === "run.ended") return { ...error, [BROOD.runStatus]: event.status };
  if (event.type === "tool.ended") return { ...error, [EXIT_CODE]: event.exitStatus };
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
    [LANGFUSE.cost]: event.usage?.cost ?? undefined,
  };
}

export function ofTotal({ input, output, cachedInput, cacheWrite, cost, incomplete }: Usage): Attributes {
  return {
    [TOTAL.inputTokens]: input,
    [TOTAL.outputTokens]: output,
    [TOTAL.cacheReadTokens]: cachedInput,
    [TOTAL.cacheWriteTokens]: cacheWrite,
    [TOTAL.cost]: cost ?? undefined,
    [TOTAL.incomplete]: incomplete,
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
  return { [GEN_AI.provider]: providerName(model), [GEN_AI.requestModel]: idOf(model) };
}

const providerName = (model: string) => PROVIDERS.get(providerOf(model)) ?? providerOf(model);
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

export function ofSteering(event: EventOf<"agent.interrupted" | "agent.configured" | "paused" | "unpaused">) {
  const chosen = event.type === "agent.configured" ? event : undefined;
  return {
    name: event.type.replace("agent.", ""),
    attributes: {
      [BROOD.agentId]: event.agent,
      [BROOD.chosenModel]: chosen?.model,
      [BROOD.chosenEffort]: chosen?.effort,
    },
  };
}
