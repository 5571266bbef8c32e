import type { Event } from "../protocol/events.ts";
import { batchProgress } from "../state/batch.ts";
import type { EventSource } from "../state/event-source.ts";
import { resumeDueAt } from "../state/keep-alive.ts";
import { pauseOf } from "../state/pause.ts";
import { PoolNews } from "../state/pool-news.ts";
import { RunReader } from "../state/reader.ts";
import { runningMs } from "../state/running-time.ts";
import type { AgentState, RunState } from "../state/state.ts";
import { agentOf } from "../state/tree.ts";
import { describeJobLine } from "./jobs.ts";
import { describeWait } from "./keep-alive.ts";
import { describeSteering } from "./steering.ts";
import {
  describeCall,
  describePause,
  describeProgress,
  describeRecovery,
  formatDuration,
  formatUsage,
  nameOf,
  oneLine,
  sanitize,
} from "./text.ts";

/** Prints a line for each event after `after` that a person would want to know of, until no supervisor is left. */
export async function printProgress(
  source: EventSource,
  after: number,
  out: NodeJS.WritableStream,
  signal?: AbortSignal,
): Promise<void> {
  let text = "";
  const reader = new RunReader(source, (event, run) => {
    const line = event.seq > after && plainLine(run, event);
    if (line) text += `${line}\n`;
  });
  const news = new PoolNews();
  for await (const { pool } of reader.follow(signal)) {
    for (const line of news.take(source.id, pool)) text += `${sanitize(line)}\n`;
    // What a slow reader has not taken waits in the journal, not in memory.
    if (text) await new Promise((taken) => out.write(text, taken));
    text = "";
  }
}

/** `run` is the state just after the event. */
export function plainLine(run: RunState, event: Event): string | undefined {
  if (event.type === "warning")
    return `warning: ${event.agent ? `agent ${event.agent}: ` : ""}${sanitize(event.message)}`;
  const isInPool = run.pool !== undefined || run.keepAlive?.inPool;
  if (event.type === "run.started" && !event.offline) {
    const machine = isInPool && event.host ? ` on ${oneLine(event.host)}` : "";
    return pauseNews(run, event, `run ${run.id} ${event.seq === 1 ? "started" : "resumed"}${machine}`);
  }
  if (event.type === "run.ended" && run.keepAlive?.waitsUntil && !run.started.offline) {
    const wait = describeWait({ resumesAt: resumeDueAt(run) }, run.lastEventAt);
    return wait && `run ${run.id} suspended (${event.cause}), and ${wait}`;
  }
  if (event.type === "resume.cancelled" && event.message && (!isInPool || run.started.flags.keepAlive))
    return `run ${run.id} will not resume by itself: ${oneLine(event.message, 1000)}`;
  if ((event.type === "paused" || event.type === "unpaused") && event.agent === undefined)
    return pauseNews(run, event, `run ${run.id} ${event.type}`);
  const agent = agentOf(run, event);
  const news = agent && newsOf(run, agent, event);
  return news ? `[${agent.id} ${nameOf(run, agent)}] ${news}` : undefined;
}

/** The news, and what is paused after it. */
function pauseNews(run: RunState, event: Event, news: string): string {
  const pause = pauseOf(run);
  if (!pause) return news;
  return `${event.type === "paused" ? "" : `${news}. `}${describePause(run.id, pause)}`;
}

function newsOf(run: RunState, agent: AgentState, event: Event): string | undefined {
  const because = (message?: string) => (message ? ` (${oneLine(message)})` : "");
  switch (event.type) {
    case "agent.created":
      return `started: ${oneLine(event.task, 120)}`;
    case "agent.continued":
      return event.task === undefined ? "continued" : "started over";
    case "tool.started":
      return describeCall(event.tool, event.args);
    case "tool.ended":
      if (event.status === "ok") return undefined;
      return `${oneLine(event.tool)} ${event.status === "error" ? "failed" : "was interrupted"}`;
    case "paused":
    case "unpaused":
      return pauseNews(run, event, describeSteering(event));
    case "agent.interrupted":
    case "agent.configured":
    case "agent.rewound":
      return describeSteering(event);
    case "job.started":
      return `job ${event.job} started: ${oneLine(event.command)}`;
    case "job.ended": {
      const job = agent.jobs.get(event.job);
      return job && describeJobLine(job);
    }
    case "recovery":
      return describeRecovery(event) + because(event.message);
    case "request.opened": {
      // Whole, and with its line ends: after a `#`, the next command would read as part of the comment.
      const text =
        event.kind === "approval" ? oneLine(event.text.replaceAll("\n", " ⏎ "), Infinity) : oneLine(event.text, 1000);
      return `${event.kind} ${event.request}: ${text}`;
    }
    case "request.closed":
      if (event.timedOutMs) return `${event.kind} ${event.request} timed out after ${formatDuration(event.timedOutMs)}`;
      return `${event.kind} ${event.request} ${event.answer === undefined ? "went unanswered" : "was answered"}`;
    case "agent.ended": {
      const moment = { run, supervised: true, now: run.lastEventAt };
      const took = formatDuration(runningMs(moment) - runningMs(moment, agent.createdAt));
      const why = event.cause ? `: ${event.cause}${because(event.message)}` : "";
      const batch = agent.parent ? undefined : batchProgress(run, run.lastEventAt);
      return `${event.status} after ${took}, ${formatUsage(agent.usage)}${why}${batch ? ` [${describeProgress(batch)}]` : ""}`;
    }
    default:
      return undefined;
  }
}
