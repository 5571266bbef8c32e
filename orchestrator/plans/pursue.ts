import type { EventOf } from "../../protocol/events.ts";
import type { Job, Plan } from "../../protocol/plan.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import type { AgentState } from "../state/state.ts";
import { endOf, type Outcome, outcomeOf } from "./outcome.ts";

/** How the run was started this time. */
export interface Occasion {
  /** For the lead. */
  message?: string;
  /** The run had failed, so what failed is to be tried again. */
  retry: boolean;
  /** No program of the user's is in this process but a workflow, so an error that nothing catches is the workflow's. */
  ownsProcess?: boolean;
}

/** How many of a batch's tasks wait as agents. The rest wait in the plan, where they cost next to nothing. */
const MOST_QUEUED = 1000;

export const leadName = (flag: string | undefined) => flag ?? "lead";

/** Makes the top-level agents that are missing, and resolves to what they come to. It runs again at every resume. */
export function pursue(run: Run, occasion: Occasion): Promise<Outcome> {
  const { plan } = run.ledger.state;
  switch (plan.kind) {
    case "task":
      return pursueTask(run, plan, occasion);
    case "batch":
      return pursueBatch(run, plan.jobs, occasion);
    case "workflow":
      if (occasion.retry) retryLastSteps(run);
      return import("./workflow.ts").then(({ pursueWorkflow }) => pursueWorkflow(run, plan, occasion.ownsProcess));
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

/** A workflow that took further steps after a failure had dealt with it. Only the failures that it stopped at are undone. */
function retryLastSteps(run: Run): void {
  const { topLevel } = run.ledger.state;
  const lastStepAt = topLevel.at(-1)?.createdAt ?? 0;
  for (const agent of topLevel) if (agent.lastEventAt > lastStepAt) tryAgain(run, agent);
}

function tryAgain({ ledger }: Run, agent: AgentState): void {
  if (agent.ended?.status !== "failed") return;
  const text = `You were stopped (${agent.ended.cause}) and have now been resumed. Go on with the task.`;
  ledger.record({ type: "agent.continued", agent: agent.id, parentToolCallId: null, by: null });
  // An answer that was turned down must not simply be given again.
  if (agent.answer) ledger.record({ type: "message.delivered", agent: agent.id, from: "brood", topic: "resume", text });
}
