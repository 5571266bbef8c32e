import type { BatchTask } from "../../../protocol/plan.ts";
import { batchTaskOf, failedTasks, numberedTasks } from "../../../state/batch.ts";
import type { AgentState, RunState } from "../../../state/state.ts";
import { leadName } from "../../settings/agents/definition.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import { watchFailures } from "./batch-failures.ts";
import { endOf, type Outcome } from "./outcome.ts";
import { type Correction, continueTopLevel, giveMessage, hasFailedBefore, retryAgent } from "./retry.ts";

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MAX_QUEUED = 1000;

export async function runBatch(run: Run, correction: Correction): Promise<Outcome> {
  const { writer, settings, suspension } = run;
  const { plan, agents, topLevel, ends } = writer.state;
  const tasks = numberedTasks(plan);
  const hasRoom = () => !suspension.reason && topLevel.length - ends.all < settings.limits.concurrency + MAX_QUEUED;
  for (const message of warningsOf(writer.state, correction)) writer.record({ type: "warning", message });
  for (const agent of failedTasks(writer.state)) takeUp(writer, agent, correction);
  watchFailures(run, tasks.length);
  for (const task of tasks.filter(({ number }) => !agents.has(String(number)))) {
    while (!hasRoom() && !writer.state.aborting) await writer.until(() => hasRoom() || writer.state.aborting);
    await createTask(run, task);
  }
  for (const agent of topLevel) await endOf(run, agent);
  return outcomeOfBatch(writer.state);
}

export function createTask(run: Run, { job, number }: { job: BatchTask; number: number }): Promise<AgentState> {
  return createAgent(run, {
    name: job.agent ?? leadName(run.writer.state.started.flags.agent),
    task: job.task,
    number,
  });
}

/** Once all its tasks have ended. */
export function outcomeOfBatch(state: RunState): Outcome {
  const unsuccessful = state.topLevel.filter(({ ended }) => ended?.status !== "succeeded");
  if (unsuccessful.length === 0) return { status: "succeeded" };
  return {
    status: "failed",
    cause: unsuccessful[0]?.ended?.cause,
    message: `${unsuccessful.length} of ${state.topLevel.length} tasks did not succeed`,
    failedTasks: failedTasks(state).length,
  };
}

/** Before its failed tasks are taken up. */
export function warningsOf({ plan, ends }: RunState, { message }: Correction): string[] {
  const unfinished = numberedTasks(plan).length - ends.all;
  return message !== undefined && unfinished > 0
    ? [`The message goes only to the tasks that have failed, and not to the ${unfinished} that had not ended.`]
    : [];
}

/** `isRetried` is for a slice, whose own journal does not say how its batch last stopped. */
export function takeUp(
  writer: RunWriter,
  agent: AgentState,
  { message, fresh }: Correction,
  isRetried = hasFailedBefore(writer.state, agent),
): void {
  if (fresh) {
    const task = message === undefined ? agent.task : `${batchTaskOf(writer.state.plan, agent.id)?.task}\n\n${message}`;
    continueTopLevel(writer, agent.id, task);
  } else if (message !== undefined) giveMessage(writer, agent, message);
  else if (isRetried) retryAgent(writer, agent);
}
