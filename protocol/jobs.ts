import { type Static, Type } from "typebox";
import type { KnownProcess } from "../system/processes.ts";
import type { EventOf } from "./events.ts";

const MAX_WAIT_SECONDS = 4 * 3600;

export const JobsArguments = Type.Object({
  action: Type.Enum(["list", "output", "wait", "kill"]),
  job: Type.Optional(Type.String({ description: "An id, such as j1" })),
  until: Type.Optional(Type.String({ description: "JavaScript regular expression" })),
  timeout: Type.Optional(Type.Number({ exclusiveMinimum: 0, maximum: MAX_WAIT_SECONDS, description: "Seconds" })),
});
export type JobsArguments = Static<typeof JobsArguments>;

/** The processes that a command has left running, and the mark of any that those start. */
export interface Survivors {
  known: KnownProcess[];
  mark: string;
}

export type JobEnd = Pick<
  EventOf<"job.ended">,
  "job" | "status" | "exitStatus" | "reason" | "output" | "earlierOutput"
> & { left?: Survivors };

/** What the worker that runs a job does for the supervisor. A job that has ended has been reported before any answer. */
export interface JobMethods {
  /** Resolves once `until` matches output past its last match, the job has ended, or it is read. */
  waitForJob(request: { job: string; until: string }): Promise<void>;
  /** All that is kept of its output, or only what has come since it was last read so. Null once it has ended. */
  readJob(request: { job: string; onlyNew: boolean }): Promise<{ output: string; isMatch: boolean } | null>;
  killJob(request: { job: string }): Promise<void>;
}
