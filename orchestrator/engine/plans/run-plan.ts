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
export interface Occasion {
  /** For the lead. */
  message?: string;
  /** The run had failed, so what failed is to be tried again. */
  retry: boolean;
}

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MOST_QUEUED = 1000;

export const leadName = (flag: string | undefined) => flag ?? "lead";

/** Makes the top-level agents that are missing, and resolves to what they come to. It runs again at every resume. */
export async function pursue(run: Run, occasion: Occasion, defer: Defer): Promise<Outcome> {
  const { plan } = run.ledger.state;
  switch (plan.kind) {
    case "task":
      return pursueTask(run, plan, occasion);
    case "batch":
      return pursueBatch(run, plan.jobs, occasion);
    case "workflow":
      if (occasion.retry) retryLastSteps(run);
      return (await import("./workflow.ts")).pursueWorkflow(run, plan, defer);
  }
}

async function pursueTask(
  run: Run,
  { kind, ...job }: Extract<Plan, { kind: "task" }>,
  { message, retry }: Occasion,
): Promise<Outcome> {
  const { ledger } = run;
  const { topLevel, started } = ledger.state;
  const lead = topLevel[0] ?? (await createAgent(run, { name: leadName(started.flags.agent), ...job }));
  if (message !== undefined) {
    if (lead.fate && !lead.ended) await endOf(run, lead);
    if (lead.ended) ledger.record({ type: "agent.continued", agent: lead.id, parentToolCallId: null, by: null });
    ledger.record({ type: "message.queued", agent: lead.id, from: "person", text: message });
  } else if (retry) {
    tryAgain(run, lead);
  }
  return outcomeOf(await endOf(run, lead));
}

async function pursueBatch(run: Run, jobs: Job[], { retry }: Occasion): Promise<Outcome> {
  const { ledger, settings, suspension } = run;
  const { topLevel, started, ends } = ledger.state;
  const hasRoom = () => !suspension.reason && topLevel.length - ends.all < settings.limits.concurrency + MOST_QUEUED;
  if (retry) for (const agent of topLevel) tryAgain(run, agent);
  for (const { task, agent } of jobs.slice(topLevel.length)) {
    while (!hasRoom() && !ledger.state.aborting) await ledger.until(() => hasRoom() || ledger.state.aborting);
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
  const { ledger, settings } = run;
  const { topLevel, failedStep } = ledger.state;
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

function continueAgent({ ledger }: Run, agent: AgentState): void {
  const text = `You were stopped (${agent.ended?.cause}) and have now been resumed. Go on with the task.`;
  ledger.record({ type: "agent.continued", agent: agent.id, parentToolCallId: null, by: null });
  // An answer that was turned down must not simply be given again.
  if (agent.answer) ledger.record({ type: "message.delivered", agent: agent.id, from: "brood", topic: "resume", text });
}
