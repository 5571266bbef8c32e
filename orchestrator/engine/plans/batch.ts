import type { EventOf } from "../../../protocol/events.ts";
import type { BatchTask } from "../../../protocol/plan.ts";
import { batchTaskOf, failedTasks } from "../../../state/batch.ts";
import type { AgentState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { createAgent, leadName } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import { watchFailures } from "./batch-failures.ts";
import { endOf, type Outcome } from "./outcome.ts";
import { type Correction, giveMessage, hasFailedBefore, retryAgent } from "./retry.ts";

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MAX_QUEUED = 1000;

export async function runBatch(run: Run, jobs: BatchTask[], correction: Correction): Promise<Outcome> {
  const { writer, settings, suspension } = run;
  const { topLevel, started, ends } = writer.state;
  const hasRoom = () => !suspension.reason && topLevel.length - ends.all < settings.limits.concurrency + MAX_QUEUED;
  const unfinished = jobs.length - ends.all;
  if (correction.message !== undefined && unfinished > 0) {
    const message = `The message goes only to the tasks that have failed, and not to the ${unfinished} that had not ended.`;
    writer.record({ type: "warning", message });
  }
  for (const agent of failedTasks(writer.state)) takeUp(writer, agent, correction);
  watchFailures(run, jobs.length);
  for (const { task, agent } of jobs.slice(topLevel.length)) {
    while (!hasRoom() && !writer.state.aborting) await writer.until(() => hasRoom() || writer.state.aborting);
    await createAgent(run, { name: agent ?? leadName(started.flags.agent), task });
  }
  const unsuccessful: EventOf<"agent.ended">[] = [];
  for (const agent of topLevel) {
    const ended = await endOf(run, agent);
    if (ended.status !== "succeeded") unsuccessful.push(ended);
  }
  if (unsuccessful.length === 0) return { status: "succeeded" };
  return {
    status: "failed",
    cause: unsuccessful[0]?.cause,
    message: `${unsuccessful.length} of ${jobs.length} tasks did not succeed`,
    failedTasks: failedTasks(writer.state).length,
  };
}

function takeUp(writer: RunWriter, agent: AgentState, { message, fresh }: Correction): void {
  if (fresh) {
    const task = message === undefined ? agent.task : `${batchTaskOf(writer.state.plan, agent.id)?.task}\n\n${message}`;
    writer.record({ type: "agent.continued", agent: agent.id, parentToolCallId: null, by: null, task });
  } else if (message !== undefined) giveMessage(writer, agent, message);
  else if (hasFailedBefore(writer.state, agent)) retryAgent(writer, agent);
}
