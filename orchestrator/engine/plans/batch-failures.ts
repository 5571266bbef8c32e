import { batchTaskOf, taskIdOf } from "../../../state/batch.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { agentOf } from "../../../state/tree.ts";
import type { Run } from "../run.ts";
import { UNTIL_CALLS_END } from "../suspension.ts";

/** When this many at its start all fail, the fault is most likely in what they have in common. */
const FIRST_TASKS = 10;

/** Suspends a batch that has too many failures, as soon as the outcome of the last of them is decided. */
export function watchFailures({ writer, suspension }: Run, total: number): void {
  const { state } = writer;
  const { maxFailures } = state.started.flags;
  // A person who resumes it has seen those failures.
  if (maxFailures === undefined && state.hasStoppedForFailures) return;
  const failed = new Set<AgentState>();
  const decided = new Set<AgentState>();
  const note = (agent: AgentState) => {
    const { status } = agent.ended ?? agent.pendingOutcome ?? {};
    if (status) decided.add(agent);
    const counts = maxFailures !== undefined || Number(agent.id) <= FIRST_TASKS;
    if (status === "failed" && counts) failed.add(agent);
  };
  state.topLevel.forEach(note);
  writer.on("event", (event) => {
    const agent = agentOf(state, event);
    if (!agent || agent.parent || (event.type !== "agent.ending" && event.type !== "agent.ended")) return;
    note(agent);
    if (!failed.has(agent) || failed.size < (maxFailures ?? FIRST_TASKS) || decided.size === total) return;
    const count =
      maxFailures === undefined
        ? `The first ${FIRST_TASKS} tasks all failed`
        : `${failed.size} of ${total} tasks failed, and --max-failures is ${maxFailures}`;
    suspension.begin({ cause: "failures", message: `${count}. ${describeCommonest(state, failed)}` }, UNTIL_CALLS_END);
  });
}

function describeCommonest({ plan }: RunState, failed: Set<AgentState>): string {
  const failures = Array.from(failed, ({ id, ended, pendingOutcome }) => ({ id, ...(ended ?? pendingOutcome) }));
  const ofCause = largestGroup(failures, ({ cause }) => cause);
  const { id = "", cause, message } = largestGroup(ofCause, ({ message }) => message)[0] ?? {};
  const isFromFile = cause === "verify" && batchTaskOf(plan, id)?.verify;
  const advice = isFromFile ? "If a check in the file is wrong, only a new batch can change it. " : "";
  return `${advice}The commonest cause, in ${ofCause.length} of them, is ${cause}, as in task ${taskIdOf(plan, id)}: ${message}`;
}

function largestGroup<Item>(items: Item[], keyOf: (item: Item) => unknown): Item[] {
  return [...Map.groupBy(items, keyOf).values()].reduce((most, each) => (each.length > most.length ? each : most), []);
}
