import type { Plan } from "../../../protocol/plan.ts";
import { isEnding } from "../../../state/display-state.ts";
import { leadName } from "../../settings/agents/definition.ts";
import { createAgent } from "../delegation/create.ts";
import type { Run } from "../run.ts";
import { runBatch } from "./batch.ts";
import { type Defer, endOf, type Outcome, outcomeOf } from "./outcome.ts";
import { type Correction, continueTopLevel, giveMessage, hasFailedBefore, retryAgent } from "./retry.ts";
import { runSlice } from "./slice.ts";

/** Makes the top-level agents that are missing, and resolves to what they come to. It runs again at every resume. */
export async function runPlan(run: Run, correction: Correction, defer: Defer): Promise<Outcome> {
  const { plan } = run.writer.state;
  switch (plan.kind) {
    case "task":
      return runTask(run, plan, correction);
    case "batch":
      return run.share ? runSlice(run, run.share) : runBatch(run, correction);
    case "workflow":
      return (await import("./workflow.ts")).runWorkflow(run, plan, defer);
  }
}

async function runTask(
  run: Run,
  { kind, label, cwd, model, maxTokens, ...given }: Extract<Plan, { kind: "task" }>,
  { message, compact }: Correction,
): Promise<Outcome> {
  const { writer } = run;
  const { topLevel, started } = writer.state;
  const options = { label, cwd, model, maxTokens };
  const lead = topLevel[0] ?? (await createAgent(run, { name: leadName(started.flags.agent), ...given, options }));
  if (message !== undefined) {
    if (isEnding(lead)) await endOf(run, lead);
    giveMessage(writer, lead, message);
  } else if (compact) {
    continueTopLevel(writer, lead.id);
    writer.record({ type: "recovery", agent: lead.id, cause: "user", action: "compact", ...compact });
  } else if (hasFailedBefore(writer.state, lead)) {
    retryAgent(writer, lead);
  }
  return outcomeOf(await endOf(run, lead));
}
