import type { Draft, EventOf } from "../protocol/events.ts";
import { type Cause, isOutage } from "../protocol/failure.ts";
import { isCrashEnd, lastEndOf } from "./snapshot.ts";
import type { RunState } from "./state.ts";

// Which runs are resumed with no person's word for each, and when. All of it is for a run that has no supervisor.

export const MAX_DEATHS = 5;

export type Cancellation = Omit<Draft<EventOf<"resume.cancelled">>, "type">;

export const TOO_MANY_DEATHS: Cancellation = {
  cause: "crash",
  message: `The supervisor died ${MAX_DEATHS} times in a row with no progress, so the run is no longer kept alive`,
};

/** Whether a suspension with this cause may pass by itself. */
export const isResumedAfter = (cause: Cause | undefined) =>
  cause === "crash" || cause === "handover" || (isOutage(cause) && cause !== "auth");

/** What its watchdog does next: resume it at a time in epoch milliseconds, give up, or nothing. */
export function nextResumeOf(run: RunState): { at: number } | { cancel: Cancellation } | undefined {
  const { keepAlive, ended } = run;
  const { status, cause, message } = lastEndOf(run);
  if (!keepAlive || run.resumeCancelled || status !== "suspended" || !isResumedAfter(cause)) return undefined;
  // A pool resumes each run that has lost its supervisor, and waits out an outage only if asked to.
  if (isOutage(cause) && keepAlive.inPool && !run.started.flags.keepAlive) return undefined;
  if (cause === "handover") return { at: run.lastEventAt };
  if (keepAlive.deaths + (ended ? 0 : 1) >= MAX_DEATHS) return { cancel: TOO_MANY_DEATHS };
  const at = keepAlive.waitsUntil ?? run.lastEventAt;
  if (keepAlive.timeoutMs === null || at < keepAlive.since + keepAlive.timeoutMs) return { at };
  const why = `The run would reach its time limit before the next resume. It had stopped for this (${cause}): ${message}`;
  return { cancel: { cause: "timeout", message: why } };
}

export function resumeDueAt(run: RunState): number | undefined {
  const next = nextResumeOf(run);
  return next && "at" in next ? next.at : undefined;
}

/** Whether it stopped by no one's choice, and nobody has since chosen to leave it so. An import is such a choice. */
export function isOwedResume(run: RunState): boolean {
  if (run.resumeCancelled || run.untrusted) return false;
  return isCrashEnd(lastEndOf(run)) || resumeDueAt(run) !== undefined;
}

const UNWATCHED = "so the run is no longer kept alive.";

export const describeLostWatchdog = (how: string) => `The watchdog ${how}, ${UNWATCHED}`;

/** The warning of that, if the latest start has one. */
export const lostWatchdogOf = (run: RunState) => [...run.warnings].findLast((warning) => warning.includes(UNWATCHED));
