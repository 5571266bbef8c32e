import type { EventOf } from "../../../protocol/events.ts";
import type { BatchTask } from "../../../protocol/plan.ts";
import { batchTaskOf } from "../../../state/batch.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { agentOf } from "../../../state/tree.ts";
import type { Run } from "../run.ts";
import { type SuspensionReason, UNTIL_CALLS_END } from "../suspension.ts";

/** When this many at its start all fail, the fault is most likely in what they have in common. */
const FIRST_TASKS = 10;

/** A batch is suspended once `count` tasks stand failed, of those up to number `among` or else of all. */
export interface FailureBound {
  count: number;
  among?: number;
}

type FailedTask = { number: number; job?: BatchTask } & Pick<EventOf<"agent.ended">, "cause" | "message">;

export function failureBound(
  maxFailures: number | undefined,
  hasStoppedForFailures: boolean,
): FailureBound | undefined {
  if (maxFailures !== undefined) return { count: maxFailures };
  // A person who resumes it has seen those failures.
  return hasStoppedForFailures ? undefined : { count: FIRST_TASKS, among: FIRST_TASKS };
}

/** Suspends a batch that has too many failures, as soon as the outcome of the last of them is decided. */
export function watchFailures({ writer, suspension }: Run, total: number): void {
  const { state } = writer;
  const bound = failureBound(state.started.flags.maxFailures, state.hasStoppedForFailures);
  if (!bound) return;
  const failed = new Set<AgentState>();
  const decided = new Set<AgentState>();
  const note = (agent: AgentState) => {
    const { status } = agent.ended ?? agent.pendingOutcome ?? {};
    if (status) decided.add(agent);
    if (status === "failed" && Number(agent.id) <= (bound.among ?? total)) failed.add(agent);
  };
  state.topLevel.forEach(note);
  writer.on("event", (event) => {
    const agent = agentOf(state, event);
    if (!agent || agent.parent || (event.type !== "agent.ending" && event.type !== "agent.ended")) return;
    note(agent);
    if (!failed.has(agent) || failed.size < bound.count || decided.size === total) return;
    const failures = Array.from(failed, (each) => failureOf(state, each));
    suspension.begin(describeFailures(bound, failures, total), UNTIL_CALLS_END);
  });
}

function failureOf({ plan }: RunState, { id, ended, pendingOutcome }: AgentState): FailedTask {
  return { number: Number(id), job: batchTaskOf(plan, id), ...(ended ?? pendingOutcome) };
}

export function describeFailures(bound: FailureBound, failures: FailedTask[], total: number): SuspensionReason {
  const count = bound.among
    ? `The first ${bound.among} tasks all failed`
    : `${failures.length} of ${total} tasks failed, and --max-failures is ${bound.count}`;
  const ofCause = largestGroup(failures, ({ cause }) => cause);
  const { number, job, cause, message } = largestGroup(ofCause, ({ message }) => message)[0] ?? {};
  const isFromFile = cause === "verify" && job?.verify;
  const advice = isFromFile ? "If a check in the file is wrong, only a new batch can change it. " : "";
  const commonest = `The commonest cause, in ${ofCause.length} of them, is ${cause}, as in task ${job?.id ?? number}`;
  return { cause: "failures", message: `${count}. ${advice}${commonest}: ${message}` };
}

function largestGroup<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...Map.groupBy(items, keyOf).values()].reduce((most, each) => (each.length > most.length ? each : most), []);
}
