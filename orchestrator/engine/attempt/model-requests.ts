import { setTimeout as sleep } from "node:timers/promises";
import type { Model } from "../../../protocol/assignment.ts";
import { callsOf, type Reply } from "../../../protocol/conversation.ts";
import type { Effort } from "../../../protocol/effort.ts";
import type { ModelGrant, Supervision } from "../../../protocol/supervision.ts";
import { backoffUntil, mustPause } from "../../../state/display-state.ts";
import { steadyNow } from "../../../system/clock.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { modelOf } from "../agent/profile.ts";
import { recover } from "../agent/recover.ts";
import { leadSiblings, waitForSibling } from "../cache/siblings.ts";
import type { Run } from "../run.ts";
import { newSpanId } from "../trace-ids.ts";
import { type Attempt, untilOver } from "./attempt.ts";
import { effortFor } from "./effort.ts";
import { estimateAtEnd, estimateFor, estimateSoFar } from "./estimate.ts";
import { learnFromFailure, learnFromReply } from "./learn.ts";

export const newCallId = () => `brood_${newSpanId()}`;
export const isFreeId = (id: string, used: ReadonlySet<string>) =>
  id !== "" && !(id in Object.prototype) && !used.has(id);

export async function startModel(
  attempt: Attempt,
  request: Parameters<Supervision["startModel"]>[0],
): Promise<ModelGrant> {
  const { run, agent, slot } = attempt;
  const named = routedModel(attempt, request.model) ?? modelOf(run, agent);
  const obstacle = () => waitForUnpause(attempt) ?? (slot.isHeld ? waitForServer(attempt, named) : slot.acquire());
  for (let wait = obstacle(); wait; wait = obstacle()) {
    await wait;
    // A run that has begun to stop meanwhile pays for nothing more.
    if (run.suspension.reason) await untilOver(attempt);
    attempt.signal.throwIfAborted();
  }
  const model = run.models.current(named);
  const { withoutExtras } = agent.failures;
  const shape = { ...effortFor(attempt, model, request.purpose), withoutExtras };
  const opened = openRequest(attempt, model, request.purpose, request.estimate, shape.effort);
  run.load.open(opened.span, agent.id, model, opened.silenceMs);
  leadSiblings(attempt, model, opened.span, request.estimate);
  attempt.grant = { model, ...shape, ...opened };
  return attempt.grant;
}

export function waitForUnpause({ run, agent, slot, signal }: Attempt): Promise<void> | undefined {
  if (!mustPause(agent)) return undefined;
  slot.release();
  return run.writer.until(() => !mustPause(agent), signal);
}

/** What stands between an agent and its next request to this model, if anything does. */
export function waitForServer(attempt: Attempt, model: Model): Promise<void> | undefined {
  const { writer, models, load } = attempt.run;
  return (
    backoff(attempt, model.name) ??
    models.probing(model) ??
    waitForSibling(attempt, model) ??
    (load.hasRoom(model) ? undefined : writer.until(() => load.hasRoom(model), attempt.signal))
  );
}

/** Until when a model's server has asked to be left alone, here or in another slice of the batch. */
export const rateLimitedUntil = ({ writer, share }: Run, model: string) =>
  Math.max(writer.state.rateLimitedUntil.get(model) ?? 0, share?.common.rateLimitedUntil.get(model) ?? 0);

export function backoff({ run, agent, signal }: Attempt, model: string) {
  const waitMs = Math.max(backoffUntil(run.writer.state, agent, model), rateLimitedUntil(run, model)) - steadyNow();
  return waitMs > 0 ? sleep(waitMs, undefined, { signal }).catch(() => {}) : undefined;
}

export function openRequest(
  attempt: Attempt,
  model: { name: string; contextWindow?: number; cacheTtlMs?: number },
  purpose: "reply" | "summary",
  input: number,
  effort?: Effort,
): Pick<ModelGrant, "span" | "silenceMs" | "progressMs"> {
  const { run, agent, definition } = attempt;
  const { writer } = run;
  // Whoever allows a long silence has allowed a long wait for content too.
  const { modelSilence, modelProgress } = definition.timeouts;
  const progressMs = modelProgress && Math.max(modelProgress, modelSilence ?? 0);
  const stalls = agent.failures.models.get(model.name)?.stalls ?? 0;
  const silenceMs = modelSilence && Math.min(modelSilence * 2 ** stalls, progressMs ?? Number.POSITIVE_INFINITY);

  const span = newSpanId();
  writer.record({
    type: "model.started",
    agent: agent.id,
    span,
    parentSpan: attempt.span,
    model: model.name,
    purpose,
    contextWindow: model.contextWindow,
    effort,
    cacheTtlMs: model.cacheTtlMs,
    estimate: estimateFor(run, model.name, { input }),
    timeoutMs: silenceMs ?? undefined,
  });
  return { span, silenceMs, progressMs };
}

export function endModel(attempt: Attempt, ending: Parameters<Supervision["endModel"]>[0]): string[] {
  const { run, agent, grant } = attempt;
  const { writer, settings } = run;
  const { span, tokens, responseModel, finishReason, usageFollows } = ending;
  attempt.callIds = []; // Its calls are on their way already, and must not begin if this throws.
  if (agent.modelRequest?.span !== span) throw new Error(`No request ${span} is open`);
  const { model, purpose } = agent.modelRequest;
  // Another runtime has prices of its own, which may be for a model that Brood knows by the same name.
  const usage = tokens && {
    ...tokens,
    cost: (grant ? undefined : ending.cost) ?? settings.models.cost(model, tokens, ending.cost),
    ...(ending.uncounted !== undefined && { incomplete: true }),
  };
  const reply = ending.reply && withUniqueIds(ending.reply, writer.state.callIds);
  const estimate = estimateAtEnd(run, agent, ending);
  const { failure, isAdjusted } =
    grant && ending.failure ? learnFromFailure(attempt, grant, ending.failure) : { failure: ending.failure };
  if (grant && reply) learnFromReply(attempt, grant, usage ?? estimate);
  run.streams.drop(span);
  writer.record({
    type: "model.ended",
    agent: agent.id,
    span,
    model,
    status: failure ? "error" : "ok",
    usage,
    estimate,
    usageFollows,
    reply,
    failure,
    responseModel,
    finishReason,
  });
  if (failure && !ending.isHandled) recover(run, agent, failure, { model, purpose, isAdjusted });
  attempt.callIds = reply ? callsOf(reply).map(({ id }) => id) : [];
  return attempt.callIds;
}

export function dropModel({ run, agent }: Attempt, ending: Parameters<Supervision["dropModel"]>[0]): void {
  const { span } = ending;
  if (agent.modelRequest?.span !== span) throw new Error(`No request ${span} is open`);
  const [{ model }, estimate] = [agent.modelRequest, estimateSoFar(run, agent, ending)];
  run.streams.drop(span);
  run.writer.record({ type: "model.ended", agent: agent.id, span, model, status: "interrupted", estimate });
}

/** An extension's choice, unless a person or a failure has already moved the agent to another model. */
function routedModel({ run: { settings }, agent }: Attempt, name: string | undefined): Model | undefined {
  if (name === undefined || (agent.chosenModel ?? agent.givenModel) !== agent.givenModel || agent.fallbackModel)
    return undefined;
  try {
    return settings.models.resolve(name);
  } catch (error) {
    throw new UsageError(`An extension's select_model hook chose a model that cannot be used: ${messageOf(error)}`);
  }
}

/** Some servers give every call the same id, or none. Here an id names one call in the whole run. */
function withUniqueIds(reply: Reply, used: ReadonlySet<string>): Reply {
  const inThisReply = new Set<string>();
  const parts = reply.parts.map((part) => {
    if (part.type !== "call") return part;
    const isUsable = isFreeId(part.id, used) && !inThisReply.has(part.id);
    inThisReply.add(part.id);
    return isUsable ? part : { ...part, id: newCallId() };
  });
  return { ...reply, parts };
}
