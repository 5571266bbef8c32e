import type { EventOf } from "../protocol/events.ts";
import type { Plan } from "../protocol/plan.ts";
import type { Usage } from "../protocol/usage.ts";
import { clipLine } from "../system/text/clip.ts";
import { type CacheSummary, summarizeCache } from "./cache.ts";
import type { PoolStanding } from "./event-source.ts";
import { resumeDueAt } from "./keep-alive.ts";
import { type Pause, pauseOf } from "./pause.ts";
import { runningMs } from "./running-time.ts";
import { endOf, isLive, type RunSnapshot, type RunStatus, statusOf } from "./snapshot.ts";
import type { ModelUsage } from "./state.ts";
import { typedPartOf } from "./typed-part.ts";

const MAX_TITLE_CHARACTERS = 200;

/** What any view says of a run as a whole. */
export interface RunSummary {
  run: string;
  /** From `--name`. */
  name?: string;
  title: string;
  project: string;
  cwd: string;
  status: RunStatus;
  /** Only a pool's run has this. */
  pool?: PoolStanding;
  /** Absent only while it is running or queued. */
  end?: EventOf<"run.ended">;
  /** Whether it has `--keep-alive`, and a watchdog or a pool stands by it as it runs, or will resume it. */
  keptAlive: boolean;
  /** When that resumes it, in epoch milliseconds. Only a suspended run has it, and it may be just past. */
  resumesAt?: number;
  /** Of the first and the latest event, in epoch milliseconds. */
  startedAt: number;
  lastEventAt: number;
  runningMs: number;
  resumes: number;
  usage: Usage;
  /** These add up to `usage`. */
  models: ({ model: string } & ModelUsage)[];
  cache?: CacheSummary;
  /** The questions and approvals that wait for an answer. */
  pendingInputs: EventOf<"request.opened">[];
  /** Whether it is live and waits for one. */
  needsPerson: boolean;
  /** It outlasts a suspension. */
  pause?: Pause;
  /** The merges and undos that were cut short, and may be half made. */
  interruptedChanges: { root: string; isMerge: boolean }[];
}

export function summarizeRun(snapshot: RunSnapshot): RunSummary {
  const { run, supervised, hasWatchdog = false, pool } = snapshot;
  const end = endOf(snapshot);
  const resumesAt = hasWatchdog && end ? resumeDueAt(run) : undefined;
  const isKeptAlive = end ? resumesAt !== undefined : hasWatchdog && !run.resumeCancelled;
  return {
    run: run.id,
    name: run.started.flags.name,
    title: titleOf(run.plan),
    // A pool's run has the folders of whichever machine held it last.
    project: pool?.project ?? run.started.project,
    cwd: pool?.project ?? run.started.cwd,
    pool: pool && { machine: pool.machine, waitingFor: pool.waitingFor, isBrief: pool.isBrief, outage: pool.outage },
    status: statusOf(snapshot),
    end,
    keptAlive: isKeptAlive && (!pool || run.started.flags.keepAlive === true),
    resumesAt,
    startedAt: run.startedAt,
    lastEventAt: run.lastEventAt,
    runningMs: runningMs(snapshot),
    resumes: run.periods.length - 1,
    usage: run.usage,
    models: Array.from(run.models, ([model, usage]) => ({ model, ...usage })),
    cache: summarizeCache(run),
    pendingInputs: [...run.pendingInputs.values()],
    needsPerson: isLive(snapshot) && run.pendingInputs.size > 0,
    pause: pauseOf(run),
    interruptedChanges: Array.from(supervised ? [] : run.applying.values(), ({ root, outcome }) => ({
      root,
      isMerge: outcome.type === "changes.merged",
    })),
  };
}

export function titleOf(plan: Plan): string {
  const file = plan.kind === "task" ? "" : plan.file.slice(plan.file.lastIndexOf("/") + 1);
  if (plan.kind === "batch") return `${plan.jobs.length} ${plan.jobs.length === 1 ? "task" : "tasks"} from ${file}`;
  return clipLine(typedPartOf(plan.task), MAX_TITLE_CHARACTERS) || file;
}
