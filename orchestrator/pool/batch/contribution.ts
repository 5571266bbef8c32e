import { hash } from "node:crypto";
import type { Event } from "../../../protocol/events.ts";
import { NO_USAGE } from "../../../protocol/usage.ts";
import type { RunState } from "../../../state/state.ts";
import { depthOf } from "../../../state/tree.ts";
import type { Stop } from "../../engine/share.ts";
import { hasPlace } from "./translate.ts";

/** What some events of a slice add to its batch. */
interface Contribution {
  /** For each event: which it is, from 1, of those that the batch's journal gets. */
  places: (number | null)[];
  tokens: number;
  cost: number;
  /** By model: until when it is to be left alone, in this machine's epoch milliseconds. */
  pauses: Map<string, number>;
  warned: string[];
  /** By task, as its last event here leaves it. */
  outcomes: Map<number, { isEnded: boolean; failure?: { cause?: string; message?: string } }>;
}

export const digestOf = (warning: string) => hash("sha256", warning, "base64").slice(0, 12);

/** `warned` has the warnings that another slice has given, and that the person need not hear again. */
export function contributionOf(events: Event[], warned: string[]): Contribution {
  const sum: Contribution = { places: [], tokens: 0, cost: 0, pauses: new Map(), warned: [], outcomes: new Map() };
  let placed = 0;
  for (const event of events) {
    const warning = event.type === "warning" && (!event.agent || event.server) ? digestOf(event.message) : undefined;
    const isRepeated = warning !== undefined && warned.includes(warning);
    if (warning && !isRepeated) sum.warned.push(warning);
    sum.places.push(hasPlace(event) && !isRepeated ? ++placed : null);
    if (event.type === "model.ended") {
      const { model, time, failure, estimate, usage } = event;
      const { input, output, cost } = estimate ?? usage ?? NO_USAGE;
      sum.tokens += input + output;
      sum.cost += cost ?? 0;
      if (failure?.cause === "rate_limit" && failure.retryAfterMs)
        sum.pauses.set(model, Math.max(sum.pauses.get(model) ?? 0, Date.parse(time) + failure.retryAfterMs));
    } else if (event.type === "agent.continued" && depthOf(event.agent) === 0) {
      sum.outcomes.set(Number(event.agent), { isEnded: false });
    } else if ((event.type === "agent.ending" || event.type === "agent.ended") && depthOf(event.agent) === 0) {
      const failure = event.status === "failed" ? { cause: event.cause, message: event.message } : undefined;
      sum.outcomes.set(Number(event.agent), { isEnded: event.type === "agent.ended", failure });
    }
  }
  return sum;
}

/** For a slice that is to have no further supervisor. Unless it has done all its tasks, its whole batch stops. */
export function stopOf({ ended, resumeCancelled, topLevel }: RunState): Stop | undefined {
  const isDone = ended?.status === "succeeded" || (ended?.status === "failed" && ended.failedTasks !== undefined);
  if (isDone || (ended?.status === "aborted" && topLevel.every((agent) => agent.ended))) return undefined;
  const { cause = "user", message = "One of its slices has stopped" } = ended ?? resumeCancelled ?? {};
  const isAtOnce = cause === "timeout" || cause === "user";
  return { cause, message, failedModels: ended?.failedModels, graceMs: isAtOnce ? 0 : undefined };
}
