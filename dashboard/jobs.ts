import { describeJobState } from "../state/jobs.ts";
import { isLive, type RunSnapshot } from "../state/snapshot.ts";
import type { AgentState, JobState, RunState } from "../state/state.ts";
import { isAlive } from "../system/processes.ts";
import { oneLine } from "./text.ts";

/** A view is drawn many times a second, and on macOS to look for a process is to start one. */
const RECHECK_MS = 2000;

type JobStatus = "running" | NonNullable<JobState["ended"]>["status"];

let checked: { keeper: RunState["keeper"]; at: number; isAlive: boolean } | undefined;

/** A job with no end on record is lost, once the process that would have recorded it is gone. */
export function jobStatusOf(snapshot: RunSnapshot, { ended, isKept }: JobState): JobStatus {
  if (ended) return ended.status;
  return isLive(snapshot) || (isKept && snapshot.run.ended && hasKeeper(snapshot.run)) ? "running" : "lost";
}

export const jobsAtWork = (snapshot: RunSnapshot, { jobs }: AgentState) =>
  [...jobs.values()].filter((job) => jobStatusOf(snapshot, job) === "running");

/** As in "job j1 exited 0: npm test". */
export function describeJobLine(job: JobState, status: JobStatus = job.ended?.status ?? "running"): string {
  const state = status === "lost" && !job.ended ? "was lost" : describeJobState(job);
  return oneLine(`job ${job.id} ${state}: ${job.command.slice(0, 1000)}`);
}

function hasKeeper({ keeper }: RunState): boolean {
  if (!keeper) return false;
  const at = performance.now();
  if (checked?.keeper !== keeper || at - checked.at > RECHECK_MS) checked = { keeper, at, isAlive: isAlive(keeper) };
  return checked.isAlive;
}
