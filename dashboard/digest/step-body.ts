import { type Conversation, callsOf, type Reply, type Sender } from "../../protocol/conversation.ts";
import type { Event, EventOf } from "../../protocol/events.ts";
import { findKept, type ReadKept } from "../../protocol/kept-output.ts";
import { pendingInputsOf } from "../../state/display-state.ts";
import { describeJobState } from "../../state/jobs.ts";
import { isLive, type RunSnapshot } from "../../state/snapshot.ts";
import type { AgentState } from "../../state/state.ts";
import type { CallStep, StepBody } from "../components/sheet.ts";
import { describeJobLine, jobStatusOf } from "../jobs.ts";
import { describeSteering } from "../steering.ts";
import { describeRecovery, formatDuration } from "../text.ts";
import { agentNameOf } from "./names.ts";
import { hasJobFailed, wordsOf } from "./step-index.ts";
import { kindOfEnd } from "./troubles.ts";

const SENDERS: Record<Sender, string> = {
  task: "Task",
  person: "From a person",
  parent: "From its parent",
  child: "From a child",
  brood: "From Brood",
};

interface Setting {
  snapshot: RunSnapshot;
  agent: AgentState;
  readKept?: ReadKept;
}

/** Drawn from an agent's events and not from what its model last saw, so a compaction or a rewind hides nothing. */
export function bodyOf(setting: Setting, event: Event, end?: Event): StepBody | undefined {
  switch (event.type) {
    case "agent.created":
      return {
        ...message(SENDERS.task, event.task, event.parent !== null),
        history: event.history && inherited(event.history),
      };
    case "agent.continued":
      return message("Started over, with this task", event.task ?? "");
    case "message.delivered":
      return messageFrom(event.from, event.text);
    case "model.started":
      if (end) return bodyOf(setting, end);
      return isLive(setting.snapshot) ? replyOf({ parts: [] }) : notice(`The request to ${event.model} has no end`);
    case "model.ended":
      if (event.failure) return notice(`${event.model} failed (${event.failure.cause})`, event.failure.message);
      return event.reply ? replyOf(event.reply) : notice(`The request to ${event.model} was interrupted`);
    case "tool.started":
      return callOf(setting, event, end?.type === "tool.ended" ? end : undefined);
    case "job.started":
      return jobOf(setting, event, end?.type === "job.ended" ? end : undefined);
    case "job.ended": {
      const job = setting.agent.jobs.get(event.job);
      return job && notice(describeJobLine(job));
    }
    case "attempt.ended":
      return event.failure && notice(`The worker stopped (${event.failure.cause})`, event.failure.message);
    case "recovery":
      return notice(`↻ ${describeRecovery(event)}`, event.instructions ?? event.message);
    case "agent.interrupted":
    case "agent.configured":
    case "paused":
    case "unpaused":
      return notice(`${event.agent ? "The agent" : "The run"} was ${describeSteering(event)}`);
    case "agent.rewound":
      return notice(`The conversation was ${describeSteering(event)}`, "The model no longer sees the marked steps.");
    case "agent.compacted": {
      const label = "Compacted: from here on, the model saw this summary in place of the earlier turns";
      return { kind: "folded", label, text: event.summary };
    }
    case "request.opened":
      return message(event.kind === "approval" ? "Asked for approval" : "Asked a person", event.text);
    case "request.closed":
      if (event.answer !== undefined) return message("The person answered", event.answer);
      return notice(`Nobody answered${event.timedOutMs ? ` within ${formatDuration(event.timedOutMs)}` : ""}`);
    case "agent.ended":
      return { kind: "end", status: event.status, cause: event.cause, message: event.message, result: event.result };
    case "run.ended": {
      const { headline = "" } = kindOfEnd(event) ?? {};
      return event.message === headline ? notice(headline) : notice(`${headline} (${event.cause})`, event.message);
    }
    default:
      return undefined;
  }
}

function callOf({ snapshot, agent, readKept }: Setting, start: EventOf<"tool.started">, end?: EventOf<"tool.ended">) {
  const child = agent.reachedBy.get(start.toolCallId);
  return {
    kind: "call",
    tool: start.tool,
    args: start.args,
    ranWith: end?.ranWith,
    status: end?.status ?? (isLive(snapshot) ? "running" : "unfinished"),
    remark: end ? (end.exitStatus ? `exit status ${end.exitStatus}` : undefined) : describeWait(snapshot, agent, start),
    ...resultOf(start, end, end?.result, readKept),
    images: end?.images,
    child: child && agentNameOf(snapshot.run, child),
  } satisfies CallStep;
}

function describeWait(snapshot: RunSnapshot, agent: AgentState, { toolCallId }: EventOf<"tool.started">) {
  const request =
    isLive(snapshot) && pendingInputsOf(snapshot.run, agent).find((each) => each.toolCallId === toolCallId);
  return request ? `waits for ${request.kind === "approval" ? "approval" : "an answer"}` : undefined;
}

function jobOf({ snapshot, agent, readKept }: Setting, start: EventOf<"job.started">, end?: EventOf<"job.ended">) {
  const job = agent.jobs.get(start.job);
  const open = job && jobStatusOf(snapshot, job) === "running" ? "running" : "unfinished";
  return {
    kind: "call",
    tool: `job ${start.job}`,
    args: { command: start.command, ...(start.cwd !== undefined && { cwd: start.cwd }) },
    status: end ? (hasJobFailed(end) ? "error" : "ok") : open,
    remark: end && describeJobState({ ended: end }),
    ...resultOf(start, end, (end?.earlierOutput ?? "") + (end?.output ?? "") || undefined, readKept),
  } satisfies CallStep;
}

function resultOf(start: Event, end?: Event, result?: string, readKept?: ReadKept) {
  const kept = readKept && result ? findKept(result) : undefined;
  return {
    // The next supervisor ends what a dead one left open, perhaps days later.
    ms: end && !wasCutShort(end) ? Date.parse(end.time) - Date.parse(start.time) : undefined,
    result,
    otherEnd: kept && { side: kept.side, text: readKept?.(kept.name, kept.side) },
  };
}

const wasCutShort = (end: Event) => "status" in end && (end.status === "interrupted" || end.status === "lost");

/** A reply's calls are left out: each is a step of its own. */
function replyOf(reply: Pick<Reply, "parts" | "cutOff">): StepBody {
  const parts = wordsOf(reply).map(({ type, text }) => ({ type, text }));
  return { kind: "reply", parts, isCutOff: reply.cutOff ?? false };
}

function inherited(history: Conversation): StepBody[] {
  return history.flatMap((entry): StepBody[] => {
    if (entry.role === "user") return [messageFrom(entry.from, entry.text)];
    const calls = callsOf(entry).map(({ id, name, args }): CallStep => {
      const { text, isError, images } = entry.results[id] ?? {};
      return { kind: "call", tool: name, args, result: text, images, status: isError ? "error" : "ok" };
    });
    return wordsOf(entry).length > 0 ? [replyOf(entry), ...calls] : calls;
  });
}

/** A person's words stay as they were typed, and Brood's own quote commands and their output. */
const messageFrom = (from: Sender, text: string) => message(SENDERS[from], text, from === "parent" || from === "child");

const message = (label: string, text: string, isMarkdown = false) =>
  ({ kind: "message", label, text, isMarkdown }) as const;

const notice = (label: string, text?: string) => ({ kind: "notice", label, text }) as const;
