import type { Event, EventOf } from "../protocol/events.ts";
import { isResumedAfter } from "./keep-alive.ts";
import { isBack, outageAt } from "./outage.ts";
import type { MutableKeepAlive, MutableRunState } from "./state.ts";

const MAX_WAIT_MS = 30 * 60_000;

/** `run` has had the rest of the event. */
export function applyToKeepAlive(run: MutableRunState, event: Event): void {
  const { keepAlive } = run;
  if (event.type === "run.started" && !event.offline) begin(run, event);
  else if (event.type === "run.imported") dropFlag(run);
  else if (keepAlive && !run.started.offline) count(run, keepAlive, event);

  if (event.type !== "run.ended" && event.type !== "resume.cancelled") return;
  // What would have passed by itself is not why the run stays where it is.
  const { cause, message, signal } = run.resumeCancelled ?? {};
  if (cause && run.ended && isResumedAfter(run.ended.cause) && run.ended.status === "suspended")
    run.ended = { ...run.ended, cause, message, signal };
}

function begin(run: MutableRunState, { keepAlive: given }: EventOf<"run.started">): void {
  const { since = run.lastEventAt, deaths = 0, outage } = (given?.isAutomatic && run.keepAlive) || {};
  run.resumeCancelled = undefined;
  run.keepAlive = given && { ...given, since, deaths, outage, namedTimes: new Map() };
}

/** A file must not leave a process behind that goes on spending. */
function dropFlag(run: MutableRunState): void {
  const { keepAlive, ...flags } = run.started.flags;
  run.started = { ...run.started, flags };
  run.keepAlive = undefined;
}

function count(run: MutableRunState, keepAlive: MutableKeepAlive, event: Event): void {
  const now = run.lastEventAt;
  if (event.type === "tool.ended" && event.status !== "interrupted") keepAlive.deaths = 0;
  if (event.type === "model.ended" && event.status === "ok") {
    const { outage } = keepAlive;
    if (outage?.models.some((model) => isBack(run, model, outage.since))) keepAlive.outage = undefined;
    keepAlive.deaths = 0;
  }
  if (event.type === "model.ended" && event.failure) {
    const { cause, resetsAt, retryAfterMs } = event.failure;
    const named = resetsAt ? Date.parse(resetsAt) : retryAfterMs && now + retryAfterMs;
    if (named) keepAlive.namedTimes.set(cause, named);
    else keepAlive.namedTimes.delete(cause);
  }
  if (event.type !== "run.ended" || !event.cause || event.cause === "handover") return;
  if (event.cause === "crash") return void keepAlive.deaths++;
  keepAlive.outage = outageAt(run, event);
  const { maxDelayMs, outage, namedTimes } = keepAlive;
  const named = namedTimes.get(event.cause);
  const backoff = Math.min(Math.max(maxDelayMs, 1) * 2 ** outage.resumes, Math.max(MAX_WAIT_MS, maxDelayMs));
  keepAlive.waitsUntil = Math.max(named ?? 0, named && outage.resumes === 0 ? now : now + backoff);
  keepAlive.deaths = 0;
}
