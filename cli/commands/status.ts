import {
  describeCall,
  describePause,
  describeState,
  describeStatus,
  formatCost,
  formatCount,
  formatDuration,
  formatUsage,
  oneLine,
} from "../../dashboard/text.ts";
import type { WorkSummary } from "../../orchestrator/runs/review.ts";
import { type AgentSummary, summarizeAgents } from "../../state/agent-summary.ts";
import { type RunSummary, summarizeRun } from "../../state/run-summary.ts";
import { depthOf } from "../../state/tree.ts";
import { describeDigest } from "../output/digest.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import { describeRequest, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function status({ cwd, args: [reference], options }: Invocation<{ json?: boolean }>) {
  const runs = openService(cwd);
  const snapshot = await runs.snapshot(await runs.find(reference));
  const [run, agents] = [summarizeRun(snapshot), summarizeAgents(snapshot)];
  const work = await runs.summarizeWork(snapshot.run);
  await (options.json
    ? printJson([{ ...asJson(run, agents), work: workAsJson(work) }])
    : print(asText(run, agents, work)));
}

function workAsJson({ files, notes, lastCheck, unmerged, landed }: WorkSummary) {
  const { agent, tool, command, status, exitStatus } = lastCheck ?? {};
  return {
    files: files.map(({ patch, ...file }) => file),
    notes,
    lastCheck: lastCheck && { agent, tool, command, status, exitStatus },
    unmerged,
    landed,
  };
}

function asJson({ run, name, status, end, usage, pendingInputs, pause }: RunSummary, agents: AgentSummary[]) {
  return {
    run,
    name,
    status,
    cause: end?.cause,
    paused: pause?.isWhole ?? false,
    usage,
    agents: agents.map(({ agent, parent, name, label, task, state, isPausing, quiet, idleMs, usage }) => ({
      agent,
      parent,
      name,
      label,
      task,
      state,
      pausing: isPausing,
      quiet,
      idleMs,
      usage,
    })),
    requests: pendingInputs.map(({ request, agent, kind, text, rules }) => ({ request, agent, kind, text, rules })),
  };
}

function asText(summary: RunSummary, agents: AgentSummary[], work: WorkSummary): string {
  const { run, name, status, end, usage, cwd, pause } = summary;
  const times = `started ${formatDuration(Date.now() - summary.startedAt)} ago, ran for ${formatDuration(summary.runningMs)}`;
  const rows = agents.map((agent) => [
    "  ".repeat(depthOf(agent.agent)) + agent.agent,
    agent.label === undefined ? agent.name : `${agent.name} (${oneLine(agent.label, 40)})`,
    describeState(agent),
    formatCount(agent.usage),
    formatCost(agent.usage.cost),
    describeWork(agent),
  ]);
  return [
    `Run ${run}${name ? ` (${oneLine(name)})` : ""}: ${describeStatus(summary)}, ${times}, ${formatUsage(usage)}\nIn ${cwd}`,
    table([["AGENT", "NAME", "STATE", "TOKENS", "COST", "WORK"], ...rows]),
    describeDigest(work).join("\n"),
    ...summary.pendingInputs.map(describeRequest),
    pause && describePause(run, pause),
    ...summary.interruptedChanges.map(({ root, isMerge }) => {
      const remedy = status === "suspended" ? `: brood resume ${run}` : ", give that command again.";
      return `${isMerge ? "A merge into" : "An undo in"} ${root} was cut short, and may be half made. To finish it${remedy}`;
    }),
    !end
      ? `To look in: brood watch ${run}`
      : status === "succeeded"
        ? `For its answer: brood wait ${run}`
        : verdictOf(end),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** What is most worth knowing about an agent: what went wrong, else the call that it is in, else its task. */
function describeWork({ failure, calls: [call], task }: AgentSummary): string {
  if (failure) return failure.message ? `${failure.cause}: ${failure.message}` : failure.cause;
  return call ? `${formatDuration(call.runningMs)} in ${describeCall(call.tool, call.args)}` : task;
}
