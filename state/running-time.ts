import type { Event } from "../protocol/events.ts";
import { isCrashEnd, type RunSnapshot } from "./snapshot.ts";
import type { RunState } from "./state.ts";

/** Milliseconds for which the run had been running at a moment. The time that it lay suspended, or dead, is left out. */
export function runningMs(snapshot: Pick<RunSnapshot, "run" | "supervised" | "now">, at = snapshot.now): number {
  const { periods } = snapshot.run;
  const open = snapshot.supervised ? currentPeriod(snapshot.run) : undefined;
  return periods.reduce(
    (sum, period) => sum + Math.max(0, (period === open ? at : Math.min(at, period.end)) - period.start),
    0,
  );
}

/** That of the latest start, unless it has ended or only held the run to abort something. */
export function currentPeriod<Period>(run: Pick<RunState, "started" | "ended"> & { periods: readonly Period[] }) {
  return run.ended || run.started.offline ? undefined : run.periods.at(-1);
}

/**
 * Whether only a living supervisor writes such an event. The others may come days after one has died: a person's
 * commands, and the ends of all that it left open, with the starts of calls that never ran.
 */
export function showsSupervisorAlive(event: Event): boolean {
  switch (event.type) {
    case "agent.created":
    case "agent.continued":
    case "agent.compacted":
    case "agent.ended":
    case "attempt.started":
    case "model.started":
    case "message.delivered":
    case "process.started":
    case "request.opened":
      return true;
    case "model.ended":
    case "tool.ended":
      return event.status !== "interrupted";
    case "run.ended":
      return !isCrashEnd(event);
    default:
      return false;
  }
}
