import type { CallToolResult } from "@modelcontextprotocol/server";
import { jobsAtWork } from "../../dashboard/jobs.ts";
import { describeQueue } from "../../dashboard/pool.ts";
import {
  describeCall,
  describeState,
  describeStatus,
  describeTodos,
  formatUsage,
  nameOf,
  plural,
} from "../../dashboard/text.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { summarizeAgent } from "../../state/agent-summary.ts";
import { callsIn } from "../../state/calls.ts";
import type { EventSource } from "../../state/event-source.ts";
import { pauseOf } from "../../state/pause.ts";
import { takeSnapshot } from "../../state/reader.ts";
import { summarizeRun } from "../../state/run-summary.ts";
import { endOf, isQueued, type RunSnapshot } from "../../state/snapshot.ts";
import { agentsOf } from "../../state/tree.ts";
import { clipLine } from "../../system/text/clip.ts";
import { formatList } from "../../system/text/list.ts";
import { lackedServers } from "../output/verdict.ts";
import { explainPause } from "./controls.ts";

const MAX_CALLS = 20;
const MAX_AGENTS = 50;
const ENDINGS = { failed: "failed", aborted: "was aborted", suspended: "is suspended, with its work kept" };

export const say = (...texts: string[]): CallToolResult => ({
  content: texts.filter(Boolean).map((text) => ({ type: "text", text })),
});

/** A run's answer, or else where it stands. The answer is a block of its own, so one with a schema is plain JSON. */
export function reportOn(runs: Runs, id: string): Promise<CallToolResult> {
  return runs.withView(id, async (view) => {
    const snapshot = await takeSnapshot(view);
    const end = endOf(snapshot);
    if (isQueued(snapshot)) return say(`Agent ${id} is queued. Wait again. ${describeQueue(snapshot.pool)}`);
    if (!end) {
      const pause = pauseOf(snapshot.run);
      const news = [!pause?.isWhole && `Agent ${id} is still running. Wait again.`, pause && explainPause(id, pause)];
      return say(`${news.filter(Boolean).join(" ")}\n${describeTree(snapshot)}`);
    }
    const { answer, work } = await runs.answerForModel(view, snapshot.run);
    const { status, cause, message = "" } = end;
    if (status === "succeeded") return say(answer, `[agent ${id}]`, work, lackedServers(end).trim());
    const verdict = `Agent ${id} ${ENDINGS[status]}. Cause: ${cause}. ${clipLine(message, 2000)}`;
    const next = status === "aborted" ? "" : "Once the cause is fixed, `agents` with `send` continues it.";
    return { ...say(verdict, formatList("Its calls", describeCalls(view), MAX_CALLS), work, next), isError: true };
  });
}

/** One line, and with `deep` one more for each agent in it. */
export async function describeRun(runs: Runs, id: string, deep: boolean): Promise<string> {
  const snapshot = await runs.snapshot(id);
  const summary = summarizeRun(snapshot);
  const { end, usage, title } = summary;
  const machine = summary.pool?.machine && `on ${summary.pool.machine}`;
  const facts = [describeStatus(summary), machine, end?.cause, formatUsage(usage)].filter(Boolean).join(", ");
  const [lead] = snapshot.run.topLevel;
  const line = `${id} ${lead ? nameOf(snapshot.run, lead, "full") : ""} (${facts}): ${clipLine(title, 100)}`;
  return [line, summary.pool?.waitingFor, deep && describeTree(snapshot)].filter(Boolean).join("\n");
}

function describeTree(snapshot: RunSnapshot): string {
  const lines = agentsOf(snapshot.run).map((agent) => {
    const summary = summarizeAgent(snapshot, agent);
    const { task, calls, todos, asksParent } = summary;
    const jobs = jobsAtWork(snapshot, agent).length;
    const facts = [
      describeState(summary) + (asksParent ? " for its parent's answer" : ""),
      todos.length > 0 && `to do: ${describeTodos(todos)}`,
      jobs > 0 && `${plural(jobs, "job")} running`,
    ];
    const work = calls.map(({ tool, args }) => describeCall(tool, args)).join("; ");
    return `${agent.id} ${nameOf(snapshot.run, agent, "full")} (${facts.filter(Boolean).join("; ")}): ${clipLine(work || task, 200)}`;
  });
  return formatList("Inside it", lines, MAX_AGENTS);
}

function describeCalls(source: EventSource): string[] {
  return callsIn(source.read()).map(
    ({ start, end }) => describeCall(start.tool, start.args) + (end ? ` (${end.status})` : ""),
  );
}
