import type { LiveOutput } from "../protocol/control.ts";
import type { EventOf } from "../protocol/events.ts";
import type { PoolStatus } from "./event-source.ts";
import type { RunState } from "./state.ts";

/** A run at one moment: its journal, and the few things that no journal can say. Every view is a function of this. */
export interface RunSnapshot {
  readonly run: RunState;
  /** Whether a supervisor holds it. */
  readonly supervised: boolean;
  readonly hasWatchdog?: boolean;
  readonly pool?: PoolStatus;
  /** In epoch milliseconds. It stands still in a run that is not live. */
  readonly now: number;
  readonly liveOutput: LiveOutput;
}

export type RunStatus = "queued" | "running" | EventOf<"run.ended">["status"];

type Liveness = Pick<RunSnapshot, "run" | "supervised" | "pool">;

export const NO_OUTPUT: LiveOutput = { agents: {}, tails: {} };

export const isLive = ({ run, supervised }: Liveness) => supervised && !run.ended;

/** Whether a pool is to start it now, and no machine has done so yet. */
export function isQueued({ run, supervised, pool }: Liveness): boolean {
  if (!pool?.isDue) return false;
  if (!run.ended) return !supervised || run.seq === 0;
  // The journal may have an end of which the pool's word does not yet know.
  return pool.hasRequest === true || (run.ended.status === "suspended" && !run.resumeCancelled);
}

export const statusOf = (snapshot: Liveness): RunStatus =>
  isQueued(snapshot) ? "queued" : (endOf(snapshot)?.status ?? "running");

/** How the run has ended, unless it is live or queued. */
export const endOf = (snapshot: Liveness) =>
  isLive(snapshot) || isQueued(snapshot) ? undefined : lastEndOf(snapshot.run);

/** Of a run that is not live. A supervisor that died wrote no end, so one stands in for it, at the last event. */
export function lastEndOf(run: RunState): EventOf<"run.ended"> {
  return run.ended ?? { seq: run.seq, time: new Date(run.lastEventAt).toISOString(), run: run.id, ...crashEnd(run) };
}

/** The end of a start whose supervisor died. Whoever next holds the run records it. */
export function crashEnd({ started: { span }, usage }: RunState) {
  return {
    type: "run.ended",
    span,
    status: "suspended",
    cause: "crash",
    message: "The supervisor died",
    usage,
  } as const;
}

export const isCrashEnd = ({ status, cause }: EventOf<"run.ended">) => status === "suspended" && cause === "crash";
