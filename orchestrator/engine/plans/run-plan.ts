import type { EventOf } from "../../../protocol/events.ts";
import type { Job, Plan } from "../../../protocol/plan.ts";
import { isEnding } from "../../../state/display-state.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import type { Defer } from "./outcome.ts";
import { endOf, type Outcome, outcomeOf } from "./outcome.ts";
import { hasFailedBefore, retryAgent } from "./retry.ts";

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MAX_QUEUED = 1000;

export const leadName = (flag: string | undefined) => flag ?? "lead";

/** Makes the top-level agents that are missing, and resolves to what they come to. It runs again at every resume. */
export async function runPlan(run: Run, message: string | undefined, defer: Defer): Promise<Outcome> {
  const { plan } = run.writer.state;
  switch (plan.kind) {
    case "task":
      return runTask(run, plan, message);
    case "batch":
      return runBatch(run, plan.jobs);
    case "workflow":
      return (await import("./workflow.ts")).runWorkflow(run, plan, defer);
  }
}

async function runTask(
  run: Run,
  { kind, ...job }: Extract<Plan, { kind: "task" }>,
  message: string | undefined,
): Promise<Outcome> {
  const { writer } = run;
  const { topLevel, started } = writer.state;
  const lead = topLevel[0] ?? (await createAgent(run, { name: leadName(started.flags.agent), ...job }));
  if (message !== undefined) {
    if (isEnding(lead)) await endOf(run, lead);
    if (lead.ended) writer.record({ type: "agent.continued", agent: lead.id, parentToolCallId: null, by: null });
    writer.record({ type: "message.queued", agent: lead.id, from: "person", text: message });
  } else if (hasFailedBefore(writer.state, lead)) {
    retryAgent(writer, lead);
  }
  return outcomeOf(await endOf(run, lead));
}

async function runBatch(run: Run, jobs: Job[]): Promise<Outcome> {
  const { writer, settings, suspension } = run;
  const { topLevel, started, ends } = writer.state;
  const hasRoom = () => !suspension.reason && topLevel.length - ends.all < settings.limits.concurrency + MAX_QUEUED;
  for (const agent of topLevel) if (hasFailedBefore(writer.state, agent)) retryAgent(writer, agent);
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
  };
}
