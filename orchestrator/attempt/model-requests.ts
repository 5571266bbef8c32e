import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "../../protocol/assignment.ts";
import { steadyNow } from "../../protocol/clock.ts";
import { callsOf, type Reply } from "../../protocol/conversation.ts";
import { messageOf, UsageError } from "../../protocol/errors.ts";
import type { Leave, Supervision } from "../../protocol/supervision.ts";
import type { Tokens, Usage } from "../../protocol/usage.ts";
import { modelOf } from "../agent/profile.ts";
import { recover } from "../agent/recover.ts";
import { backoffUntil } from "../state/activity.ts";
import { newSpanId } from "../trace-ids.ts";
import type { Attempt } from "./attempt.ts";
import { estimateAtEnd, estimateFor } from "./estimate.ts";

export const newCallId = () => `brood_${newSpanId()}`;
export const isFreeId = (id: string, used: Set<string>) => id !== "" && !(id in Object.prototype) && !used.has(id);

export async function startModel(attempt: Attempt, request: Parameters<Supervision["startModel"]>[0]): Promise<Leave> {
  const { run, agent, signal } = attempt;
  const { ledger } = run;
  const model = routedModel(attempt, request.model) ?? modelOf(run, agent);
  const pausedMs = () => backoffUntil(ledger.state, agent, model.name) - steadyNow();
  while (pausedMs() > 0) await sleep(pausedMs(), undefined, { signal });
  return { model, ...openRequest(attempt, model, request.purpose, request.estimate) };
}

export function openRequest(
  attempt: Attempt,
  model: { name: string; contextWindow?: number },
  purpose: "reply" | "summary",
  input: number,
): Omit<Leave, "model"> {
  const { run, agent, definition } = attempt;
  const { ledger } = run;
  // Whoever allows a long silence has allowed a long wait for content too.
  const { modelSilence, modelProgress } = definition.timeouts;
  const progressMs = modelProgress && Math.max(modelProgress, modelSilence ?? 0);
  const stalls = agent.trouble.models.get(model.name)?.stalls ?? 0;
  const silenceMs = modelSilence && Math.min(modelSilence * 2 ** stalls, progressMs ?? Number.POSITIVE_INFINITY);

  const span = newSpanId();
  ledger.record({
    type: "model.started",
    agent: agent.id,
    span,
    parentSpan: attempt.span,
    model: model.name,
    purpose,
    contextWindow: model.contextWindow,
    estimate: estimateFor(run, model.name, { input }),
    timeoutMs: silenceMs ?? undefined,
  });
  return { span, silenceMs, progressMs };
}

export function endModel({ run, agent }: Attempt, ending: Parameters<Supervision["endModel"]>[0]): string[] {
  const { ledger, settings } = run;
  const { span, tokens, failure, responseModel, finishReason, cost, usageFollows } = ending;
  if (agent.request?.span !== span) throw new Error(`No request ${span} is open`);
  const { model, purpose } = agent.request;
  const priced = (counts: Tokens): Usage => ({ ...counts, cost: cost ?? settings.models.cost(model, counts) });
  const reply = ending.reply && withUniqueIds(ending.reply, ledger.state.callIds);
  const estimate = estimateAtEnd(run, agent, ending);
  run.streams.drop(span);
  ledger.record({
    type: "model.ended",
    agent: agent.id,
    span,
    model,
    status: failure ? "error" : "ok",
    usage: tokens && priced(tokens),
    estimate,
    usageFollows,
    reply,
    failure,
    responseModel,
    finishReason,
  });
  if (failure && !ending.isHandled) recover(run, agent, failure, { model, purpose });
  return reply ? callsOf(reply).map(({ id }) => id) : [];
}

/** An extension's choice, unless a person or a failure has already moved the agent to another model. */
function routedModel({ run: { settings }, agent }: Attempt, name: string | undefined): Model | undefined {
  if (name === undefined || agent.chosenModel || agent.fallbackModel) return undefined;
  try {
    return settings.models.resolve(name);
  } catch (error) {
    throw new UsageError(`An extension's select_model hook chose a model that cannot be used: ${messageOf(error)}`);
  }
}

/** Some servers give every call the same id, or none. Here an id names one call in the whole run. */
function withUniqueIds(reply: Reply, used: Set<string>): Reply {
  const inThisReply = new Set<string>();
  const parts = reply.parts.map((part) => {
    if (part.type !== "call") return part;
    const isUsable = isFreeId(part.id, used) && !inThisReply.has(part.id);
    inThisReply.add(part.id);
    return isUsable ? part : { ...part, id: newCallId() };
  });
  return { ...reply, parts };
}
