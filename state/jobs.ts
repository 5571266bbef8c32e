import type { EventOf } from "../protocol/events.ts";
import { describeCommandExit, quoteCommand } from "./calls.ts";
import type { AgentState, CommandOutcome, JobState } from "./state.ts";

export const runningJobs = ({ jobs }: AgentState): JobState[] => [...jobs.values()].filter(({ ended }) => !ended);

/** As in "Job j1 exited 0". */
export function describeJobState({ ended }: Pick<JobState, "ended">): string {
  if (!ended) return "is running";
  const { status, exitStatus, reason } = ended;
  if (exitStatus !== undefined) return describeCommandExit(exitStatus);
  const verb = { exited: "ended", killed: "was killed", stopped: "was stopped", lost: "was lost" }[status];
  return reason ? `${verb} (${reason})` : verb;
}

export const describeJob = (job: JobState) => `Job ${job.id} (${quoteCommand(job.command)}) ${describeJobState(job)}.`;

/** What its agent is told. */
export function describeJobEnd(job: JobState, { status, output }: EventOf<"job.ended">): string {
  const doubt = status === "lost" ? " Its outcome is unknown. Check what it did before you run it again." : "";
  const unstored = status === "lost" ? " Its output is not on record." : " `jobs` has its output.";
  return describeJob(job) + doubt + (output === undefined ? unstored : output && ` Its output:\n${output}`);
}

/** Undefined for one that still runs, or was stopped with its worker: that says nothing of its command. */
export function jobOutcomeOf(agent: string, { command, cwd, ended }: JobState): CommandOutcome | undefined {
  if (!ended || ended.status === "stopped") return undefined;
  const { seq, status, exitStatus } = ended;
  const how = status === "exited" ? (exitStatus === 0 ? "ok" : "error") : "interrupted";
  return { agent, tool: "bash", command, cwd, seq, status: how, exitStatus };
}
