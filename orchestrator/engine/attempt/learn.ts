import type { Failure } from "../../../protocol/failure.ts";
import type { ModelGrant } from "../../../protocol/supervision.ts";
import type { Usage } from "../../../protocol/usage.ts";
import { hasTurnsToCompact } from "../../../state/display-state.ts";
import type { Run } from "../run.ts";
import { UNTIL_CALLS_END } from "../suspension.ts";
import type { Attempt } from "./attempt.ts";
import { effortWarning } from "./effort.ts";

// What the end of a worker's request tells about its model and its server.

/** A request that was waiting behind this one is not silent, and watchers see that too. */
export function noteProgress({ load, streams, firstRequests }: Run, span: string): void {
  firstRequests.release(span);
  for (const behind of load.noteProgress(span)) streams.add(behind.agent, behind.span, "");
}

export function learnFromReply({ run, agent, effort }: Attempt, grant: ModelGrant, usage: Usage | undefined): void {
  noteProgress(run, grant.span);
  run.load.noteReply(grant.span);
  run.models.noteReply(grant.model, usage?.input);
  const message = agent.modelRequest?.purpose === "reply" && effortWarning(agent.chosenEffort ?? effort, grant);
  if (message) run.writer.warnOnce({ message });
  if (usage?.cost === null && run.settings.limits.cost !== null) {
    const message = `${grant.model.name} has no known price and its server reported no cost, so the cost limit cannot be kept. Give it a price in the settings`;
    run.suspension.begin({ cause: "budget", message }, UNTIL_CALLS_END);
  }
}

/** `isAdjusted` says that the same conversation is worth sending again, because of what the failure has taught. */
export function learnFromFailure(
  attempt: Attempt,
  grant: ModelGrant,
  reported: Failure,
): { failure: Failure; isAdjusted?: boolean } {
  const { run, agent } = attempt;
  const { models, load } = run;
  const { model, span } = grant;
  const isRepeated = agent.failures.models.get(model.name)?.last.detail === reported.detail;
  // A server that only leaves its cache out of a count shows that when it gets the same prompt again.
  if (
    reported.detail === "cut" &&
    !isRepeated &&
    (!models.hasServersWindow(model) || models.current(model).api !== model.api)
  ) {
    models.suspect(model);
    return { failure: reported, isAdjusted: true };
  }
  // With the cache to itself, and for the second time, it is this conversation that is too large.
  const isAlone = reported.detail === "shared_cache" && !load.noteFullCache(span);
  const failure: Failure =
    isAlone && isRepeated && hasTurnsToCompact(agent) ? { cause: "overflow", message: reported.message } : reported;

  models.noteFailure(grant, failure);
  const needsRoom = failure.cause === "overflow" && failure.detail !== "memory";
  if (needsRoom && !agent.compactable) models.widen(model, model.contextWindow + 1);
  const isAdjusted = differs(attempt, grant, failure);
  const advice = needsRoom && models.adviceFor(model);
  if (!advice) return { failure, isAdjusted };
  const message = `${failure.message.replace(/\.$/, "")}. The window is ${model.contextWindow} tokens. ${advice}`;
  return { failure: { ...failure, message }, isAdjusted };
}

/** Whether the next request will differ from the failed one in the very thing that it failed for. */
function differs({ run, agent }: Attempt, { model: sent, effort }: ModelGrant, { cause, detail }: Failure): boolean {
  const next = run.models.current(sent);
  if (detail === "effort") return effort !== undefined;
  if (detail === "images") return next.takesImages !== sent.takesImages;
  if (detail === "reasoning_summary") return next.summarizesReasoning !== sent.summarizesReasoning;
  // A window changes only a request that names it, or that names the room for a reply.
  if (sent.api === "ollama") return cause === "overflow" && next.contextWindow !== sent.contextWindow;
  if (!sent.needsOutputLimit) return false;
  if (detail === "output_limit") return next.outputLimit !== sent.outputLimit;
  return (
    cause === "overflow" && detail !== "cut" && !hasTurnsToCompact(agent) && next.contextWindow < sent.contextWindow
  );
}
