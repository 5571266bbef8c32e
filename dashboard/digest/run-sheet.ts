import { batchProgress } from "../../state/batch.ts";
import { describeEnding } from "../../state/calls.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { runningMs } from "../../state/running-time.ts";
import { endOf, type RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { summarizeTask } from "../../state/task-summary.ts";
import { agentsOf } from "../../state/tree.ts";
import { clipMiddle } from "../../system/text/clip.ts";
import { largestFirst } from "../components/share.ts";
import type { RunSheet, Trouble } from "../components/sheet.ts";
import { oneLine } from "../text.ts";
import { type AgentFilter, matches, rowOf } from "./agent-row.ts";
import type { History } from "./history.ts";
import { addressOf, agentNameOf } from "./names.ts";
import { earliest, firstAndLatest, latest, mapSome, mostUrgent } from "./some.ts";
import { type NotedTrouble, troubleOf } from "./troubles.ts";

const ALL = Number.POSITIVE_INFINITY;
export const LIMITS = {
  page: {
    agents: 500,
    spenders: 50,
    tasks: 200,
    troubles: 100,
    requests: 30,
    warnings: 30,
    cells: 200,
  },
  whole: {
    agents: ALL,
    spenders: ALL,
    tasks: ALL,
    troubles: ALL,
    requests: ALL,
    warnings: ALL,
    cells: 600,
  },
};
const TASK_CHARACTERS = 320;
const MAX_COMMAND_CHARACTERS = 400;

export type Extent = keyof typeof LIMITS;

export function sheetOf(snapshot: RunSnapshot, history: History, extent: Extent, filter?: AgentFilter): RunSheet {
  const { run } = snapshot;
  const limits = LIMITS[extent];
  const agents = agentsOf(run);
  const wanted = filter ? agents.filter((agent) => matches(snapshot, history, agent, filter)) : agents;
  // A supervisor that died wrote no end.
  const unwrittenEnd = run.ended ? undefined : endOf(snapshot);
  const death = unwrittenEnd && troubleOf(unwrittenEnd, history.atWork);
  const toTrouble = ({ agent, step, ...trouble }: NotedTrouble): Trouble => ({
    ...trouble,
    atMs: runningMs(snapshot, trouble.at),
    where: addressOf(run, agent, step),
  });
  return {
    changesSeq: history.changesSeq,
    summary: summarizeRun(snapshot),
    requests: mapSome(
      firstAndLatest(history.requests.all, limits.requests),
      ({ at, agent, step, texts, ...request }) => ({
        ...request,
        text: texts[extent],
        atMs: runningMs(snapshot, at),
        to: addressOf(run, agent, step),
        isLeft: history.indexes.get(agent ?? "")?.isLeft(request.seq) ?? false,
      }),
    ),
    agents: mapSome(mostUrgent(wanted, limits.agents, urgencyOf), (agent) =>
      rowOf(snapshot, history, agent, limits.cells),
    ),
    agentCount: agents.length,
    unsuccessfulAgents: agents.filter(({ ended }) => ended && ended.status !== "succeeded").length,
    spenders: mapSome(earliest(largestFirst(agents, run.usage), limits.spenders), (agent) => ({
      ...agentNameOf(run, agent),
      usage: agent.usage,
    })),
    resumesAtMs: run.periods.slice(1).map(({ start }) => runningMs(snapshot, start)),
    troubles: mapSome(latest([...history.troubles, ...(death ? [death] : [])], limits.troubles), toTrouble),
    recoveries: mapSome(latest(history.recoveries, limits.troubles), toTrouble),
    warnings: latest([...history.warnings], limits.warnings),
    lastCheck: lastCheckOf(run),
    batch: batchOf(snapshot, limits.tasks),
  };
}

function lastCheckOf(run: RunState): RunSheet["lastCheck"] {
  const check = run.lastCheck;
  const where = check && addressOf(run, check.agent, check.seq);
  if (!check || !where) return undefined;
  const command = clipMiddle(check.command, MAX_COMMAND_CHARACTERS);
  const hasPassed = check.status === "ok" && !check.exitStatus;
  return { isVerify: check.tool === "verify", command, ending: describeEnding(check), hasPassed, where };
}

function batchOf(snapshot: RunSnapshot, limit: number): RunSheet["batch"] {
  const { run, now } = snapshot;
  const progress = batchProgress(run, now);
  if (!progress) return undefined;
  const numbers = Array.from({ length: progress.total }, (_, index) => index + 1);
  const shown = mostUrgent(numbers, limit, (number) => urgencyOf(run.agents.get(String(number))));
  const line = (text: string) => oneLine(text, TASK_CHARACTERS);
  const start = (text: string) =>
    text.length > TASK_CHARACTERS ? `${text.slice(0, TASK_CHARACTERS).toWellFormed()}…` : text;
  const tasks = mapSome(shown, (number) => {
    const { task, result, message, ...rest } = summarizeTask(snapshot, number);
    return { ...rest, task: line(task), result: result && start(result), message: message && line(message) };
  });
  return { progress, tasks };
}

/** Those at work come first, then those that did not succeed, and last the tasks that have yet to start. */
function urgencyOf(agent?: AgentState): number {
  if (!agent) return 0;
  if (!agent.ended) return agent.attempt ? 4 : 1;
  return agent.ended.status === "succeeded" ? 2 : 3;
}
