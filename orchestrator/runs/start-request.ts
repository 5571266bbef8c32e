import type { Draft, EventOf } from "../../protocol/events.ts";
import type { Flags, Plan } from "../../protocol/plan.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import { UsageError } from "../../system/errors.ts";

/** Any start of a run. It is plain data, so that it can be handed to another process. */
export type StartRequest = NewRun | Resume | Fork;

interface Common {
  /** For a resume or a fork, those that replace the run's own. */
  flags: Flags;
  /** Whether a question or an approval waits for a person. Otherwise it is declined at once. */
  interactive?: boolean;
  /** For the lead, on top of its task. In a batch: for the tasks that have failed. */
  message?: string;
  /** What was left out on the way to this request. The run shows it beside its own warnings. */
  warnings?: string[];
  /** The whole environment of its commands, in place of the service's. It is never stored. */
  commandEnv?: NodeJS.ProcessEnv;
  /** Sends it to the pool. A resume of a pool's run goes there anyway. */
  pool?: boolean;
  /** The supervisor's parent, if that keeps the run alive. An automatic start is one that no person has asked for. */
  watchdog?: { pid: number; isAutomatic?: boolean };
  /** In place of that, on a pool's machine. */
  inPool?: { isAutomatic: boolean };
}

export interface NewRun extends Common {
  kind: "new";
  plan: Plan;
  /** For a batch: where each of its tasks was written, for an error to name. */
  source?: { file: string; lines: number[] };
  cwd: string;
  /** The trace that the run joins. Default: the one in the environment. */
  outer?: TraceCarrier;
  /** The folder whose `last` run this is. Default: the project folder of `cwd`. */
  project?: string;
  /** What a pool's machine adds to its `run.started`. */
  started?: Partial<Draft<EventOf<"run.started">>>;
}

export interface ResumeChoices extends Pick<Common, "message"> {
  /** Whether the tasks of a batch that have failed start over. */
  fresh?: boolean;
  /** What to do about work that is missing: put it back in the person's files, or go on without it. */
  restore?: boolean;
  allowMissing?: boolean;
  /** Whether the commands and settings that an imported run names may be used. */
  trustRun?: boolean;
}

export interface Resume extends Common, ResumeChoices {
  kind: "resume";
  run: string;
  /** The span of the start that is owed this resume. If the run is no longer so, the resume is `Overtaken`. */
  replaces?: string;
  /** Flags of the run that it no longer keeps. */
  without?: (keyof Flags)[];
  /** For a lead that has ended: compacts its conversation, and asks for no reply. */
  compact?: { instructions?: string };
}

export interface Fork extends Common, Pick<ResumeChoices, "trustRun"> {
  kind: "fork";
  run: string;
  /** The `seq` at which the lead's conversation is taken. */
  at: number;
}

export class Overtaken extends UsageError {
  override name = "Overtaken";
}

/** Another process has held the run for all the time that such a resume waits. */
export class RunHeld extends UsageError {
  override name = "RunHeld";
}
