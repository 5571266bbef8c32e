import { type Cause, type Failure, isOutage, isWasted } from "../../protocol/failure.ts";
import type { Retry } from "../settings/settings.ts";

export type Decision = { failure: Failure } & (
  | { action: "retry"; delayMs: number; withoutExtras?: boolean }
  | { action: "fallback"; model: string }
  | { action: "restart" | "compact" | "nudge" | "fail" | "suspend" }
);

/** What has happened since the agent's latest reply. The counts of requests include the one that has just failed. */
export interface History {
  requests: number;
  stalls: number;
  /** Replies that were paid for and of no use. */
  wasted: number;
  overflows: number;
  restarts: number;
  /** How often the agent has already been spoken to about this cause. */
  nudges: number;
  /** Whether the request was for a summary, which the agent can do without. */
  isSummary: boolean;
  hasTurnsToCompact: boolean;
  /** Whether the next request will differ in just the way that the server asked for. */
  isAdjusted?: boolean;
  serverEverAnswered: boolean;
  /** The first of `fallbackModels` that has not failed yet. */
  nextModel?: string;
  /** How the top-level agent's model failed, if it did and is not back. */
  leadModelFailure?: Failure;
}

const TRANSIENT: Cause[] = ["stall", "network", "server", "rate_limit"];
const NEEDS_ANOTHER_MODEL: Failure["detail"][] = ["allowance", "unusable"];
const NUDGES: Partial<Record<Cause, number>> = { loop: 1, length: 3, verify: 3, schema: 3, malformed: 3, hook: 8 };
const MAX_STALLS = 3;
const MAX_WASTED = 3;
const MAX_ADJUSTMENTS = 8;
const MAX_COMPACTIONS = 3;
const MAX_SUMMARY_REQUESTS = 3;
/** A server that has never answered is far more likely a wrong address than a passing fault. */
const NEVER_ANSWERED = { requests: 3, delayMs: 1000 };

/** The one place where a failure becomes an action. `chance`, in [0, 1), is the jitter. */
export function decide(failure: Failure, history: History, retry: Retry, chance: number): Decision {
  const { cause } = failure;
  const backoff = Math.min(retry.maxDelay, retry.baseDelay * 2 ** (history.requests - 1)) * (1 - chance / 2);
  const delayMs = Math.ceil(Math.max(backoff, failure.retryAfterMs ?? 0));

  if (cause === "crash" || cause === "frozen") {
    return { failure, action: history.restarts < retry.restarts ? "restart" : "fail" };
  }
  if (history.isAdjusted && history.requests < retry.attempts + MAX_ADJUSTMENTS)
    return { failure, action: "retry", delayMs: 0 };
  // Nothing that a parent or a summary could do is worth the work that waiting keeps.
  if (failure.resetsAt && !history.nextModel) return { failure, action: "suspend" };
  if (history.isSummary) {
    const mayPass = TRANSIENT.includes(cause) || cause === "overflow" || cause === "empty";
    const again = mayPass && history.requests < Math.min(retry.attempts, MAX_SUMMARY_REQUESTS);
    return again ? { failure, action: "retry", delayMs } : { failure, action: "compact" };
  }
  // With a request behind it, `length` is a reply too large to take: there is nothing to continue from.
  const mayNudge = history.requests === 0 && failure.detail !== "final";
  if (mayNudge && history.nudges < (NUDGES[cause] ?? 0)) return { failure, action: "nudge" };
  if (cause === "overflow" && history.hasTurnsToCompact && history.overflows <= MAX_COMPACTIONS) {
    return { failure, action: "compact" };
  }
  if (failure.hadExtras) return { failure, action: "retry", delayMs: 0, withoutExtras: true };
  const isUseless = isWasted(failure) && history.requests > 0;
  if (isUseless && history.wasted < Math.min(retry.attempts, MAX_WASTED)) {
    // A blank reply out of nowhere is more often the server's doing than the model's.
    const isFluke = cause === "empty" && !failure.detail && history.wasted === 1;
    return isFluke ? { failure, action: "retry", delayMs } : { failure, action: "nudge" };
  }
  const mayPass = TRANSIENT.includes(cause) && failure.detail !== "final";
  if (mayPass && history.requests < retry.attempts && history.stalls < MAX_STALLS) {
    if (!failure.unreachable || history.serverEverAnswered) return { failure, action: "retry", delayMs };
    if (history.requests < NEVER_ANSWERED.requests) {
      return { failure, action: "retry", delayMs: Math.min(delayMs, NEVER_ANSWERED.delayMs) };
    }
  }
  if (history.nextModel && (isOutage(cause) || isUseless || NEEDS_ANOTHER_MODEL.includes(failure.detail))) {
    return { failure, action: "fallback", model: history.nextModel };
  }
  const outage = history.leadModelFailure;
  return outage && isOutage(outage.cause) ? { failure: outage, action: "suspend" } : { failure, action: "fail" };
}
