import type { LiveOutput } from "../protocol/control.ts";
import type { Event, EventOf } from "../protocol/events.ts";

/** What a pool knows of a run, and its journal does not. */
export interface PoolStatus extends PoolStanding {
  /** The sender's project folder. */
  project: string;
  /** Whether it is to have a supervisor now, and whether for a person's start that no machine has yet made. */
  isDue?: boolean;
  hasRequest?: boolean;
  /** Stands in for the first event, as `seq` 0, until a machine has written that. */
  standIn?: EventOf<"run.started">;
}

/** The part of that which views show. */
export interface PoolStanding {
  /** The machine that has it now. */
  machine?: string;
  /** While it is to have a supervisor and has none: a sentence on why. */
  waitingFor?: string;
  /** Whether that may be only the moment that a free machine needs. */
  isBrief?: boolean;
  /** Why the database cannot be reached, so that what has been read may be out of date. */
  outage?: string;
}

/** Where a reader gets a run from. It is the same whether the run is supervised in this process, in another, or by none. */
export interface EventSource {
  readonly id: string;
  /** Whether a supervisor holds the run now. */
  isSupervised(): boolean;
  /** Whether a process lives that resumes the run if need be. */
  hasWatchdog?(): boolean;
  /** Only a pool's run has this. */
  pool?(): PoolStatus;
  /** The stored events after `seq` number `after`: all of them, or one agent's. They are read a page at a time. */
  read(filter?: { after?: number; agent?: string }): Iterable<Event>;
  /**
   * The same in batches, going on as more are written, until no supervisor is left or to come, or `signal` aborts.
   * An empty one says that `pool` has changed.
   */
  follow(filter?: { after?: number; signal?: AbortSignal }): AsyncIterable<Event[]>;
  /** Empty when the run is not live. */
  liveOutput(agent?: string): Promise<LiveOutput>;
}
