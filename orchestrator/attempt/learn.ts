import type { Failure } from "../../protocol/failure.ts";
import type { Leave } from "../../protocol/supervision.ts";
import type { Usage } from "../../protocol/usage.ts";
import type { Run } from "../run.ts";
import { hasTurnsToCompact } from "../state/activity.ts";
import type { Attempt } from "./attempt.ts";
import { effortWarning } from "./effort.ts";

// What the end of a worker's request tells about its model and its server.

/** A request that was waiting behind this one is not silent, and watchers see that too. */
export function noteProgress({ load, streams }: Run, span: string): void {
  for (const behind of load.noteProgress(span)) streams.add(behind.agent, behind.span, "");
}

export function learnFromReply({ run, agent, effort }: Attempt, leave: Leave, usage: Usage | undefined): void {
  noteProgress(run, leave.span);
  run.load.noteReply(leave.span);
  run.models.noteReply(leave.model, usage?.input);
  const message = agent.request?.purpose === "reply" && effortWarning(effort, leave);
  if (message) run.ledger.warnOnce({ message });
  if (usage?.cost === null && run.settings.limits.cost !== null) {
    const message = `${leave.model.name} has no known price and its server reported no cost, so the cost limit cannot be kept. Give it a price in the settings`;
    run.suspension.begin({ cause: "budget", message }, "budget");
  }
}

/** `isAvoided` says that the next request will differ in just the way that the server asked for. */
export function learnFromFailure(
  { run, agent }: Attempt,
  leave: Leave,
  reported: Failure,
): { failure: Failure; isAvoided?: boolean } {
  const canCompact = hasTurnsToCompact(agent);
  let failure = reported;
  if (failure.detail === "shared_cache" && !run.load.noteFullCache(leave.span)) {
    // With the cache to itself, and for the second time, it is this conversation that is too large.
    const before = agent.trouble.models.get(leave.model.name)?.last;
    if (before?.detail === "shared_cache" && canCompact) failure = { cause: "overflow", message: failure.message };
  }
  const isAvoided = run.models.noteFailure(leave, failure, canCompact);
  const advice = failure.cause === "overflow" && failure.detail !== "memory" && run.models.adviceFor(leave.model);
  if (!advice) return { failure, isAvoided };
  const message = `${failure.message.replace(/\.$/, "")}. The window is ${leave.model.contextWindow} tokens. ${advice}`;
  return { failure: { ...failure, message }, isAvoided };
}
