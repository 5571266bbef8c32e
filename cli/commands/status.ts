import { describeCache } from "../../dashboard/cache.ts";
import { describeJobLine, jobStatusOf } from "../../dashboard/jobs.ts";
import { describeQueue } from "../../dashboard/pool.ts";
import {
  describeCall,
  describePause,
  describeState,
  describeStatus,
  describeTodos,
  formatCost,
  formatCount,
  formatDuration,
  formatUsage,
  nameOf,
  oneLine,
  plural,
} from "../../dashboard/text.ts";
import { poolAsJson } from "../../orchestrator/runs/list.ts";
import type { WorkSummary } from "../../orchestrator/runs/review.ts";
import { type AgentSummary, summarizeAgent } from "../../state/agent-summary.ts";
import { summarizeCache } from "../../state/cache.ts";
import { lostWatchdogOf } from "../../state/keep-alive.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState } from "../../state/state.ts";
import { agentsOf, depthOf } from "../../state/tree.ts";
import { formatList } from "../../system/text/list.ts";
import { describeDigest } from "../output/digest.ts";
import { print, printJson, warn } from "../output/print.ts";
import { table } from "../output/table.ts";
import { describeComingResume, describeRequest, verdictOf } from "../output/verdict.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function status(invocation: Invocation<{ json?: boolean }>) {
  const {
    args: [reference],
    options,
  } = invocation;
  const runs = openService(invocation);
  const snapshot = await runs.snapshot(await runs.find(reference));
  const work = await runs.summarizeWork(snapshot.run);
  await (options.json ? printJson([{ ...asJson(snapshot), work: workAsJson(work) }]) : print(asText(snapshot, work)));
  for (const message of await runs.undelivered(snapshot.run.id)) warn(message);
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

function asJson(snapshot: RunSnapshot) {
  const summary = summarizeRun(snapshot);
  const { run, name, status, end, usage, pendingInputs, pause, keptAlive, resumesAt } = summary;
  return {
    run,
    name,
    status,
    cause: end?.cause,
    paused: pause?.isWhole ?? false,
    pool: poolAsJson(summary),
    keptAlive,
    resumesAt: resumesAt === undefined ? undefined : new Date(resumesAt).toISOString(),
    usage,
    cache: summary.cache,
    agents: agentsOf(snapshot.run).map((agent) => agentAsJson(snapshot, agent)),
    requests: pendingInputs.map(({ request, agent, kind, text, rules }) => ({ request, agent, kind, text, rules })),
  };
}

function agentAsJson(snapshot: RunSnapshot, of: AgentState) {
  const { agent, parent, name, label, task, state, quiet, idleMs, usage, ...summary } = summarizeAgent(snapshot, of);
  const jobs = Array.from(of.jobs.values(), (job) => ({
    job: job.id,
    command: job.command,
    status: jobStatusOf(snapshot, job),
    exitStatus: job.ended?.exitStatus,
  }));
  return {
    ...{ agent, parent, name, label, task, state, quiet, idleMs, usage },
    cache: summarizeCache(of),
    pausing: summary.isPausing || undefined,
    waitsForMemory: summary.waitsForMemory || undefined,
    asksParent: summary.asksParent || undefined,
    todos: summary.todos.length > 0 ? summary.todos : undefined,
    jobs: jobs.length > 0 ? jobs : undefined,
  };
}

function asText(snapshot: RunSnapshot, work: WorkSummary): string {
  const summary = summarizeRun(snapshot);
  const { run, name, status, end, usage, cwd, pause, pool } = summary;
  const age = formatDuration(Date.now() - summary.startedAt);
  const times =
    snapshot.run.seq === 0 ? `sent ${age} ago` : `started ${age} ago, ran for ${formatDuration(summary.runningMs)}`;
  const place = pool ? `In the pool${pool.machine ? `, on ${pool.machine}` : ""}, sent from ${cwd}` : `In ${cwd}`;
  const rows = agentsOf(snapshot.run).map((agent) => {
    const about = summarizeAgent(snapshot, agent);
    return [
      "  ".repeat(depthOf(agent.id)) + agent.id,
      nameOf(snapshot.run, agent, "full"),
      describeState(about),
      formatCount(agent.usage),
      formatCost(agent.usage.cost),
      [describeTodos(about.todos), describeWork(about)].filter(Boolean).join(" · "),
    ];
  });
  return [
    `Run ${run}${name ? ` (${oneLine(name)})` : ""}: ${describeStatus(summary)}, ${summary.keptAlive ? "kept alive, " : ""}${times}, ${formatUsage(usage)}\n${place}`,
    status === "queued" && describeQueue(pool),
    (rows.length > 0 || !pool) && table([["AGENT", "NAME", "STATE", "TOKENS", "COST", "WORK"], ...rows]),
    summary.cache && describeCache(summary.cache).join("\n"),
    describeShortage(snapshot),
    describeJobs(snapshot),
    describeDigest(work).join("\n"),
    ...summary.pendingInputs.map(describeRequest),
    pause && describePause(run, pause),
    (!end || status === "suspended") && lostWatchdogOf(snapshot.run),
    ...summary.interruptedChanges.map(({ root, isMerge }) => {
      const remedy = status === "suspended" ? `: brood resume ${run}` : ", give that command again.";
      return `${isMerge ? "A merge into" : "An undo in"} ${root} was cut short, and may be half made. To finish it${remedy}`;
    }),
    !end
      ? `To look in: brood watch ${run}`
      : status === "succeeded"
        ? `For its answer: brood wait ${run}`
        : (describeComingResume(summary) ?? verdictOf(end)),
  ]
    .filter(Boolean)
    .join("\n\n");
}

/** What is most worth knowing about an agent: what went wrong, else the call that it is in, else its task. */
function describeWork({ failure, calls: [call], task, asksParent, waitsForMemory }: AgentSummary): string {
  if (failure) return failure.message ? `${failure.cause}: ${failure.message}` : failure.cause;
  if (asksParent) return "waits for its parent's answer";
  if (waitsForMemory) return "waits for memory";
  return call ? `${formatDuration(call.runningMs)} in ${describeCall(call.tool, call.args)}` : task;
}

function describeShortage({ liveOutput: { shortage } }: RunSnapshot): string | undefined {
  if (!shortage) return undefined;
  const waiting = plural(shortage.agents.length, "agent waits", "agents wait");
  return `Memory is short: ${shortage.freeMb} MB is free. ${waiting} for a slot until others end or more is free.`;
}

/** Those that run, and those whose end nobody saw. */
function describeJobs(snapshot: RunSnapshot): string {
  const lines = agentsOf(snapshot.run).flatMap(({ id, jobs }) =>
    Array.from(jobs.values(), (job) => ({ job, status: jobStatusOf(snapshot, job) }))
      .filter(({ status }) => status === "running" || status === "lost")
      .map(({ job, status }) => `agent ${id}, ${describeJobLine(job, status)}`),
  );
  return formatList("Jobs", lines);
}
