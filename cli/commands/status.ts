import {
  describeCall,
  describeState,
  formatCost,
  formatCount,
  formatDuration,
  formatUsage,
} from "../../dashboard/text.ts";
import { type AgentSummary, summarizeAgents } from "../../state/agent-summary.ts";
import { type RunSummary, summarizeRun } from "../../state/run-summary.ts";
import { depthOf } from "../../state/tree.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import { describeRequest, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function status({ cwd, args: [reference], options }: Invocation<{ json?: boolean }>) {
  const runs = openService(cwd);
  const snapshot = await runs.snapshot(await runs.find(reference));
  const [run, agents] = [summarizeRun(snapshot), summarizeAgents(snapshot)];
  await (options.json ? printJson([asJson(run, agents)]) : print(asText(run, agents)));
}

function asJson({ run, status, end, usage, pendingInputs }: RunSummary, agents: AgentSummary[]) {
  return {
    run,
    status,
    cause: end?.cause,
    usage,
    agents: agents.map(({ agent, parent, name, label, task, state, quiet, idleMs, usage }) => ({
      agent,
      parent,
      name,
      label,
      task,
      state,
      quiet,
      idleMs,
      usage,
    })),
    requests: pendingInputs.map(({ request, agent, kind, text }) => ({ request, agent, kind, text })),
  };
}

function asText(summary: RunSummary, agents: AgentSummary[]): string {
  const { run, status, end, usage, cwd } = summary;
  const times = `started ${formatDuration(Date.now() - summary.startedAt)} ago, ran for ${formatDuration(summary.runningMs)}`;
  const rows = agents.map((agent) => [
    "  ".repeat(depthOf(agent.agent)) + agent.agent,
    agent.name,
    describeState(agent),
    formatCount(agent.usage),
    formatCost(agent.usage.cost),
    describeWork(agent),
  ]);
  return [
    `Run ${run}: ${status}, ${times}, ${formatUsage(usage)}\nIn ${cwd}`,
    table([["AGENT", "NAME", "STATE", "TOKENS", "COST", "WORK"], ...rows]),
    ...summary.pendingInputs.map(describeRequest),
    ...summary.interruptedMerges.map(
      (root) => `A merge into ${root} was cut short, and may be half made. To finish it: brood resume ${run}`,
    ),
    !end
      ? `To look in: brood watch ${run}`
      : status === "succeeded"
        ? `For its answer: brood wait ${run}`
        : verdictOf(end),
  ].join("\n\n");
}

/** What is most worth knowing about an agent: what went wrong, else the call that it is in, else its task. */
function describeWork({ failure, calls: [call], task }: AgentSummary): string {
  if (failure) return failure.message ? `${failure.cause}: ${failure.message}` : failure.cause;
  return call ? `${formatDuration(call.runningMs)} in ${describeCall(call.tool, call.args)}` : task;
}
