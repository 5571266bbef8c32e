import type { EventOf } from "../protocol/events.ts";
import { quoteCommand } from "./calls.ts";
import type { AgentState, JobState } from "./state.ts";

export const runningJobs = ({ jobs }: AgentState): JobState[] => [...jobs.values()].filter(({ ended }) => !ended);

/** Its key among the run's jobs, as in `LiveOutput`. */
export const jobKey = (agent: string, job: string) => `${agent} ${job}`;

/** As in "Job j1 exited 0". */
export function describeJobState({ ended }: Pick<JobState, "ended">): string {
  if (!ended) return "is running";
  const { status, exitStatus, reason } = ended;
  if (exitStatus !== undefined) return exitStatus === 0 ? "exited 0" : `failed with exit status ${exitStatus}`;
  const verb = { exited: "ended", killed: "was killed", stopped: "was stopped", lost: "was lost" }[status];
  return reason ? `${verb} (${reason})` : verb;
}

export const describeJob = (job: JobState) => `Job ${job.id} (${quoteCommand(job.command)}) ${describeJobState(job)}.`;

/** What its agent is told. */
export function describeJobEnd(job: JobState, { status, output }: EventOf<"job.ended">): string {
  const doubt = status === "lost" ? " Its outcome is unknown. Check what it did before you run it again." : "";
  const shown = output ? ` Its output:\n${output}` : "";
  return describeJob(job) + doubt + shown;
}
