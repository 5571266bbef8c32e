import type { Assignment } from "../../../protocol/assignment.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { JobMethods } from "../../../protocol/jobs.ts";
import type { Supervision } from "../../../protocol/supervision.ts";
import type { AgentState } from "../../../state/state.ts";
import type { ExternalSupervision } from "./external/supervision.ts";

/** All that a runtime is given for one attempt of an agent. */
export interface AttemptContext {
  assignment: Assignment;
  supervision: Supervision;
  external: ExternalSupervision;
  /** Says that the process has died or given up. Only the first call counts, and none after its dismissal. */
  fail(failure: Failure): void;
}

/** A kind of process that an agent can run in. */
export interface Runtime {
  /** Sets a process to work. It reports nothing before this returns. */
  start(context: AttemptContext): Worker;
  /** Resolves when every process that it started is gone. */
  close(): Promise<void>;
}

/** One process, for the length of one attempt. */
export interface Worker {
  readonly pid: number;
  /** Stops the agent's open request and calls, each of which it then ends as interrupted. The process goes on. */
  interrupt?(spans: string[]): void;
  readonly jobs?: JobMethods;
  /** In place of `dismiss`: its work ends, and what it has started goes on. Only `reports` are heard from then on. */
  keep?(reports: Pick<Supervision, "streamJob" | "endJob">): KeptWorker;
  /**
   * Resolves when nothing of this agent is left running. A worker that is `finished` has been told to stop and gets
   * a moment to do so; any other is ended at once.
   */
  dismiss(how: { finished: boolean }): Promise<void>;
}

/** A worker that only runs what its agent has left running. */
export interface KeptWorker {
  /** Resolves once it does none of its agent's work. One that does not get there is ended. */
  readonly isIdle: Promise<void>;
  readonly closed: Promise<void>;
  end(): Promise<void>;
}

/** The runtimes of one run. */
export interface Runtimes {
  for(agent: AgentState): Promise<Pick<Runtime, "start">>;
  close(): Promise<void>;
}
