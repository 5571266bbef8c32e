import type { EventOf } from "../protocol/events.ts";
import type { BatchTask, Plan } from "../protocol/plan.ts";
import type { AgentState, RunState } from "./state.ts";

/** The task of a batch that an agent, or one above it, was given. Task N is top-level agent N. */
export function batchTaskOf(plan: Plan, agent: string): BatchTask | undefined {
  const number = Number.parseInt(agent, 10);
  return plan.kind === "batch" ? plan.jobs[plan.numbers?.indexOf(number) ?? number - 1] : undefined;
}

export const numberedTasks = (plan: Plan) =>
  plan.kind === "batch" ? plan.jobs.map((job, index) => ({ job, number: plan.numbers?.[index] ?? index + 1 })) : [];

export const isSlice = (plan: Plan) => plan.kind === "batch" && plan.numbers !== undefined;
export const isWholeBatch = (plan: Plan) => plan.kind === "batch" && !isSlice(plan);

export const withDealt = (plan: Plan, { jobs, numbers }: EventOf<"tasks.dealt">): Plan =>
  plan.kind === "batch"
    ? { ...plan, jobs: [...plan.jobs, ...jobs], numbers: [...(plan.numbers ?? []), ...numbers] }
    : plan;

/** A task that was given no id goes by its number. */
export const taskIdOf = (plan: Plan, agent: string) =>
  plan.kind === "batch" ? (batchTaskOf(plan, agent)?.id ?? String(Number.parseInt(agent, 10))) : undefined;

export const failedTasks = (run: RunState) => run.topLevel.filter(({ ended }) => ended?.status === "failed");

/** Those that a start may yet run, each with its agent's id: all but those that have succeeded or been aborted. */
export function tasksToRun(plan: Plan, agents: readonly AgentState[]): { job: BatchTask; agent: string }[] {
  const over = new Set(agents.flatMap(({ id, ended }) => (ended && ended.status !== "failed" ? id : [])));
  const all = numberedTasks(plan).map(({ job, number }) => ({ job, agent: String(number) }));
  return all.filter(({ agent }) => !over.has(agent));
}

export interface BatchProgress {
  done: number;
  failed: number;
  total: number;
  /** At the pace since the latest start or resume. Unknown until a task has ended since then. */
  leftMs?: number;
}

/** How far a batch has come. Any other run has no such measure. */
export function batchProgress(run: RunState, now: number): BatchProgress | undefined {
  if (run.plan.kind !== "batch") return undefined;
  const { all: done, unsuccessful: failed, lately } = run.ends;
  const total = run.plan.jobs.length;
  const canTell = lately > 0 && done < total && !run.ended;
  return {
    done,
    total,
    failed,
    leftMs: canTell ? ((now - Date.parse(run.started.time)) / lately) * (total - done) : undefined,
  };
}
