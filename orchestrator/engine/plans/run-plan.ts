import type { EventOf } from "../../../protocol/events.ts";
import type { Job, Plan } from "../../../protocol/plan.ts";
import type { AgentState } from "../../../state/state.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { checkBounds } from "../agent/bounds.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import type { Defer } from "./outcome.ts";
import { endOf, LEFT_BEHIND, type Outcome, outcomeOf } from "./outcome.ts";

/** How the run was started this time. */
export interface PlanOptions {
  /** For the lead. */
  message?: string;
  /** The run had failed, so what failed is to be tried again. */
  retry: boolean;
}

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MAX_QUEUED = 1000;

export const leadName = (flag: string | undefined) => flag ?? "lead";

/** Makes the top-level agents that are missing, and resolves to what they come to. It runs again at every resume. */
export async function runPlan(run: Run, planOptions: PlanOptions, defer: Defer): Promise<Outcome> {
  const { plan } = run.writer.state;
  switch (plan.kind) {
    case "task":
      return runTask(run, plan, planOptions);
    case "batch":
      return runBatch(run, plan.jobs, planOptions);
    case "workflow":
      if (planOptions.retry) retryLastSteps(run);
      return (await import("./workflow.ts")).runWorkflow(run, plan, defer);
  }
}

async function runTask(
  run: Run,
  { kind, ...job }: Extract<Plan, { kind: "task" }>,
  { message, retry }: PlanOptions,
): Promise<Outcome> {
  const { writer } = run;
  const { topLevel, started } = writer.state;
  const lead = topLevel[0] ?? (await createAgent(run, { name: leadName(started.flags.agent), ...job }));
  if (message !== undefined) {
    if (lead.pendingOutcome && !lead.ended) await endOf(run, lead);
    if (lead.ended) writer.record({ type: "agent.continued", agent: lead.id, parentToolCallId: null, by: null });
    writer.record({ type: "message.queued", agent: lead.id, from: "person", text: message });
  } else if (retry) {
    tryAgain(run, lead);
  }
  return outcomeOf(await endOf(run, lead));
}

async function runBatch(run: Run, jobs: Job[], { retry }: PlanOptions): Promise<Outcome> {
  const { writer, settings, suspension } = run;
  const { topLevel, started, ends } = writer.state;
  const hasRoom = () => !suspension.reason && topLevel.length - ends.all < settings.limits.concurrency + MAX_QUEUED;
  if (retry) for (const agent of topLevel) tryAgain(run, agent);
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

/** Continues the steps that a workflow failed by or cut short. One that took further steps after a failure had dealt with it. */
function retryLastSteps(run: Run): void {
  const { writer, settings } = run;
  const { topLevel, failedStep } = writer.state;
  const lastStepAt = topLevel.at(-1)?.createdAt ?? 0;
  const steps = topLevel.filter(
    ({ id, ended, lastEventAt }) =>
      id === failedStep || (ended?.status === "failed" ? lastEventAt > lastStepAt : ended?.message === LEFT_BEHIND),
  );
  for (const step of steps) checkBounds(settings, definitionOf(settings, step.name), step);
  for (const step of steps) continueAgent(run, step);
}

function tryAgain(run: Run, agent: AgentState): void {
  if (agent.ended?.status === "failed") continueAgent(run, agent);
}

function continueAgent({ writer }: Run, agent: AgentState): void {
  const text = `You were stopped (${agent.ended?.cause}) and have now been resumed. Go on with the task.`;
  writer.record({ type: "agent.continued", agent: agent.id, parentToolCallId: null, by: null });
  // An answer that was turned down must not simply be given again.
  if (agent.answer) writer.record({ type: "message.delivered", agent: agent.id, from: "brood", topic: "resume", text });
}
