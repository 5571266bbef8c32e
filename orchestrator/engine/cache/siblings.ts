import type { Model } from "../../../protocol/assignment.ts";
import { subfolderOf } from "../agent/profile.ts";
import type { Attempt } from "../attempt/attempt.ts";
import { costOfLoss } from "./worth.ts";

/** While another agent's request is writing the prefix that this attempt's first one would read. */
export function waitForSibling(attempt: Attempt, model: Model): Promise<void> | undefined {
  const key = prefixOf(attempt, model);
  return key === undefined ? undefined : attempt.run.firstRequests.writing(key);
}

/** Has siblings wait for this request, where that pays. It comes before the attempt has the request's grant. */
export function leadSiblings(attempt: Attempt, model: Model, span: string, tokens: number): void {
  const key = prefixOf(attempt, model);
  if (key && model.cacheTtlMs && costOfLoss(attempt.run, model, tokens) > 0)
    attempt.run.firstRequests.open(key, span, model.cacheTtlMs);
}

/** The same for attempts whose first requests begin alike. A fork with its origin's prompt finds that in the cache already. */
function prefixOf({ run, agent, grant, forkNote }: Attempt, model: Model): string | undefined {
  if (grant || !model.cacheTtlMs || forkNote) return undefined;
  const { name, parent, isIsolated, isFork } = agent;
  const origin = isFork ? parent?.id : parent !== undefined;
  return JSON.stringify([model.name, name, origin, isIsolated, subfolderOf(run.writer.state, agent)]);
}
