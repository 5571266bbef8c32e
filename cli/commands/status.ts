import { describeCall, formatCost, formatCount, formatDuration, formatUsage } from "../../dashboard/text.ts";
import { activityOf, agentsOf, statusOf } from "../../state/activity.ts";
import { fold } from "../../state/fold.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { print, printJson } from "../output/print.ts";
import { table } from "../output/table.ts";
import { describeRequest, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function status({ cwd, args: [reference], options }: Invocation<{ json?: boolean }>) {
  await withView(cwd, reference, (view) => {
    // Asked first: a run that ends in between then has its end in what is read, and does not look abandoned.
    const supervised = view.isSupervised();
    const run = fold(view.read());
    return options.json ? printJson([asJson(run, supervised)]) : print(asText(run, supervised));
  });
}

function asJson(run: RunState, supervised: boolean) {
  return {
    run: run.id,
    status: statusOf(run, supervised),
    cause: run.ended?.cause,
    usage: run.usage,
    agents: agentsOf(run).map((agent) => ({
      agent: agent.id,
      parent: agent.parent?.id ?? null,
      name: agent.name,
      task: agent.task,
      state: activityOf(run, agent, supervised),
      usage: agent.usage,
    })),
    requests: Array.from(run.pendingInputs.values(), ({ request, agent, kind, text }) => ({
      request,
      agent,
      kind,
      text,
    })),
  };
}

function asText(run: RunState, supervised: boolean): string {
  const status = statusOf(run, supervised);
  const age = `started ${formatDuration(Date.now() - run.startedAt)} ago`;
  const heading = `Run ${run.id}: ${status}, ${age}, ${formatUsage(run.usage)}\nIn ${run.started.cwd}`;
  const rows = agentsOf(run).map((agent) => [
    "  ".repeat(agent.id.split(".").length - 1) + agent.id,
    agent.name,
    activityOf(run, agent, supervised),
    formatCount(agent.usage),
    formatCost(agent.usage.cost),
    detailOf(agent, status === "running"),
  ]);
  const tree = table([["AGENT", "NAME", "STATE", "TOKENS", "COST", "WORK"], ...rows]);
  const requests = Array.from(run.pendingInputs.values(), describeRequest);
  const next = { running: `To look in: brood watch ${run.id}`, succeeded: `For its answer: brood wait ${run.id}` };
  const advice = status === "running" || status === "succeeded" ? next[status] : verdictOf(run.id, run.ended);
  const halfMade = Array.from(
    supervised ? [] : run.applying.values(),
    ({ root }) => `A merge into ${root} was cut short, and may be half made. To finish it: brood resume ${run.id}`,
  );
  return [heading, tree, ...requests, ...halfMade, advice].join("\n\n");
}

/** What is most worth knowing about an agent: what went wrong, else the call that it is in, else its task. */
function detailOf(agent: AgentState, isLive: boolean): string {
  const trouble = agent.ended ?? (isLive && agent.recovery?.action === "retry" ? agent.recovery : undefined);
  if (trouble?.cause) return trouble.message ? `${trouble.cause}: ${trouble.message}` : trouble.cause;
  const call = isLive && agent.tools.values().find(({ tool }) => tool !== "delegate");
  if (!call) return agent.task;
  return `${formatDuration(Date.now() - Date.parse(call.time))} in ${describeCall(call.tool, call.args)}`;
}
