import { type Conversation, callsOf, type Reply, type Sender } from "../../protocol/conversation.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import { summarizeAgent } from "../../state/agent-summary.ts";
import { withoutRewound } from "../../state/rewind.ts";
import { runningMs } from "../../state/running-time.ts";
import type { AgentState } from "../../state/state.ts";
import { describeJobLine, jobStatusOf } from "../jobs.ts";
import { describeSteering } from "../steering.ts";
import { describeRecovery, formatDuration, nameOf, oneLine } from "../text.ts";
import { call } from "./call.ts";
import type { Digest } from "./digest.ts";
import { type Html, html } from "./html.ts";
import { agentLink, badge } from "./parts.ts";

const SENDERS: Record<Sender, string> = {
  task: "Task",
  person: "From a person",
  parent: "From its parent",
  child: "From a child",
  brood: "From Brood",
};

/** Drawn from an agent's events and not from what its model last saw, so a compaction or a rewind hides nothing. */
export function conversation(digest: Digest, agent: AgentState, events: Event[]): Html {
  const { state, failure } = summarizeAgent(digest, agent);
  const ends = new Map(events.filter((event) => event.type === "tool.ended").map((event) => [event.span, event]));
  const summaries = new Set(
    events.flatMap((event) => (event.type === "model.started" && event.purpose === "summary" ? [event.span] : [])),
  );
  const isInItsLife = ({ seq }: Event) =>
    seq > agent.createdSeq && seq < (agent.ended?.seq ?? Number.POSITIVE_INFINITY);
  const pauses = digest.pauses.filter(isInItsLife);
  const present = new Set([...withoutRewound(events), ...pauses]);
  const items = [...events, ...pauses]
    .sort((a, b) => a.seq - b.seq)
    .map((event) => {
      if (event.type === "model.ended" && event.reply && summaries.has(event.span)) return undefined; // See `agent.compacted`.
      const entry =
        event.type === "tool.started"
          ? callEntry(digest, agent, event, ends.get(event.span))
          : entryOf(digest, agent, event);
      const time = html`<time title="${event.time}">${formatDuration(runningMs(digest, Date.parse(event.time)))}</time>`;
      const isLeft = !present.has(event);
      return (
        entry &&
        html`<li id="event-${event.seq}"${isLeft && html` class="left" title="On a branch that was left"`}>${time}<div>${entry}</div></li>`
      );
    });
  return html`<details class="conversation"><summary><span class="agent"><b>${agent.id}</b> ${nameOf(digest.run, agent, "full")}</span>
    <span class="dim line">${oneLine(agent.task, 160)}</span>${badge(state, failure?.cause)}</summary>
    <ol id="agent-${agent.id}">${items}</ol></details>`;
}

function callEntry(
  { run }: Digest,
  agent: AgentState,
  start: EventOf<"tool.started">,
  end?: EventOf<"tool.ended">,
): Html {
  const child = agent.reachedBy.get(start.toolCallId);
  return call({
    ...start,
    ...(end && { ...end, ms: Date.parse(end.time) - Date.parse(start.time) }),
    child: child && agentLink(run, child.id),
  });
}

function entryOf(digest: Digest, agent: AgentState, event: Event): Html | undefined {
  switch (event.type) {
    case "agent.created":
      return html`${event.history && inherited(event.history)}${message(SENDERS.task, event.task)}`;
    case "message.delivered":
      return message(SENDERS[event.from], event.text);
    case "model.ended":
      if (event.reply) return replyOf(event.reply);
      return event.failure && notice(`${event.model} failed (${event.failure.cause})`, event.failure.message);
    case "attempt.ended":
      return event.failure && notice(`The worker stopped (${event.failure.cause})`, event.failure.message);
    case "recovery":
      return notice(`▼ ${describeRecovery(event)}`, event.instructions);
    case "agent.interrupted":
    case "agent.configured":
    case "paused":
    case "unpaused":
      return notice(`${event.agent ? "The agent" : "The run"} was ${describeSteering(event)}`);
    case "agent.rewound":
      return notice(`The conversation was ${describeSteering(event)}`, "The model no longer sees the dimmed steps.");
    case "job.started": {
      const job = agent.jobs.get(event.job);
      return job && !job.ended ? notice(describeJobLine(job, jobStatusOf(digest, job))) : undefined;
    }
    case "job.ended": {
      const [job, output] = [agent.jobs.get(event.job), (event.earlierOutput ?? "") + (event.output ?? "")];
      return job && html`${notice(describeJobLine(job))}${output && folded("The end of its output", output)}`;
    }
    case "agent.compacted":
      return folded("Compacted: from here on, the model saw this summary in place of the earlier turns", event.summary);
    case "request.opened":
      return message(event.kind === "approval" ? "Asked for approval" : "Asked a person", event.text);
    case "request.closed":
      return event.answer === undefined ? notice("Nobody answered") : message("The person answered", event.answer);
    case "agent.ended":
      return html`${badge(event.status, event.cause)}<div class="prose dim">${event.message}</div>
        ${event.result && folded("The result", event.result)}`;
    default:
      return undefined;
  }
}

/** A reply's calls are left out: each has events of its own. */
function replyOf({ parts, cutOff }: Reply): Html | undefined {
  const texts = parts.filter((part) => part.type !== "call").filter(({ text }) => text.trim());
  if (texts.length === 0) return undefined;
  const shown = texts.map(({ type, text }) =>
    type === "reasoning" ? folded("Reasoning", text) : html`<div class="prose">${text}</div>`,
  );
  return html`${shown}${cutOff && notice("The reply was cut off")}`;
}

function inherited(history: Conversation): Html {
  const entries = history.map((entry) => {
    if (entry.role === "user") return message(SENDERS[entry.from], entry.text);
    const calls = callsOf(entry).map(({ id, name, args }) => {
      const { text, isError, images } = entry.results[id] ?? {};
      return call({ tool: name, args, result: text, images, status: isError ? "error" : "ok" });
    });
    return html`${replyOf(entry)}${calls}`;
  });
  return html`<details class="folded"><summary>The conversation that it was forked from</summary>${entries}</details>`;
}

const message = (label: string, text: string) =>
  html`<div class="message"><h3>${label}</h3><div class="prose">${text}</div></div>`;

const notice = (label: string, text?: string) =>
  html`<div class="notice"><b>${label}</b><div class="prose dim">${text}</div></div>`;

const folded = (label: string, text: string) =>
  html`<details class="folded"><summary>${label}</summary><div class="prose">${text}</div></details>`;
