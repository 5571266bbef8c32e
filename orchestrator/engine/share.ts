import type { EventOf } from "../../protocol/events.ts";
import type { Plan } from "../../protocol/plan.ts";
import type { SuspensionReason } from "./suspension.ts";

/** Why a whole batch is to stop. With no `graceMs`, running requests and calls finish first. */
export type Stop = SuspensionReason & { graceMs?: number; isAbort?: boolean };

/** What the slices of a batch have in common, as one of them last heard it. */
export interface Common {
  spent: { tokens: number; cost: number };
  /** By model, in epoch milliseconds. */
  rateLimitedUntil: ReadonlyMap<string, number>;
  liftedRules: string[];
  isPaused: boolean;
  /** Whether every task is in some slice. */
  isDealtOut: boolean;
  stop?: Stop;
}

/** The rest of a batch, for a supervisor that has one slice of it. */
export interface Share {
  readonly common: Common;
  /** The batch's own, under which its agents' spans lie. */
  readonly trace: Pick<EventOf<"run.started">, "span" | "traceId">;
  /** One task of each kind that it may be dealt, so that its start can be checked. */
  readonly samples: Plan;
  /** Called whenever `common` may have changed. */
  onNews?: () => void;
  /** Resolves to its tasks that are not `known`, with at most `count` new ones. None means that no more will come. */
  take(known: number[], count: number): Promise<Pick<EventOf<"tasks.dealt">, "jobs" | "numbers">>;
}
