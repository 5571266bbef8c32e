import { isWait } from "../../../protocol/delegation.ts";
import type { EventOf } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { Usage } from "../../../protocol/usage.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState, PendingCall } from "../../../state/state.ts";
import { asShown } from "../../../system/text/terminal-text.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Streams } from "../streams.ts";
import { newSpanId } from "../trace-ids.ts";

const LAST_OUTPUT_CHARACTERS = 2000;
export const NEVER_RAN = "This call was interrupted before it began.";
const INTERRUPTED = "This call was interrupted, and its outcome is unknown. Check what it did before you run it again.";

/** What only the supervisor that ran the attempt knows. */
interface Known {
  failure?: Failure;
  workedMs?: number;
  streams?: Streams;
  stopped?: string[];
  isKept?: boolean;
  /** Of the open request, with as much of its reply as came. */
  estimate?: Usage;
}

export const openSpansOf = ({ modelRequest, tools }: AgentState) => [modelRequest?.span ?? [], ...tools.keys()].flat();

/** Writes the ends that an agent's worker no longer can, whether it died just now or with an earlier supervisor. */
export function closeSpans(
  writer: RunWriter,
  agent: AgentState,
  { failure, workedMs, streams, stopped, isKept, estimate = agent.modelRequest?.estimate }: Known,
): void {
  const { id, attempt, modelRequest, sideRequest, pendingOutcome } = agent;
  if (!attempt) return;
  if (sideRequest) {
    const { span, model, estimate } = sideRequest;
    writer.record({ type: "model.ended", agent: id, span, model, status: "interrupted", estimate });
  }
  if (modelRequest) {
    const { span, model } = modelRequest;
    writer.record({ type: "model.ended", agent: id, span, model, status: "interrupted", estimate });
    streams?.drop(span);
  }
  // The calls after one whose outcome is unknown may count on it, as a write does on the command that makes a backup.
  if (!mayReplay(agent) || agent.tools.values().some((call) => !isReplayed(writer, agent, call)))
    recordUnstartedCalls(writer, agent);
  // Latest first, so that an inner call ends before the call that made it.
  for (const call of [...agent.tools.values()].reverse()) {
    // Half of a key would not be known for one later.
    const output = writer
      .redact(asShown(streams?.tailOf(call.span) ?? ""))
      .slice(-LAST_OUTPUT_CHARACTERS)
      .toWellFormed();
    streams?.drop(call.span);
    interruptCall(writer, agent, call, output);
  }
  const status =
    pendingOutcome?.status === "succeeded" ? "ok" : pendingOutcome?.status === "failed" ? "error" : "interrupted";
  writer.record({ type: "attempt.ended", agent: id, span: attempt.span, status, failure, workedMs, stopped, isKept });
}

/** Only Brood's own worker takes up the calls that an earlier attempt left. */
const mayReplay = ({ pendingOutcome, attempt }: AgentState) => !pendingOutcome && !attempt?.runtime;

function isReplayed(
  { state }: RunWriter,
  agent: AgentState,
  { toolCallId, replaySafe }: EventOf<"tool.started">,
): boolean {
  const neverRan = pendingInputsOf(state, agent).some(
    (each) => each.toolCallId === toolCallId && each.kind === "approval",
  );
  return mayReplay(agent) && agent.calls.has(toolCallId) && (replaySafe || neverRan);
}

function interruptCall(writer: RunWriter, agent: AgentState, call: EventOf<"tool.started">, output?: string): void {
  const { span, toolCallId, parentToolCallId, tool } = call;
  const replay = isReplayed(writer, agent, call);
  // A replayed call finds its request still open, so the person's answer is good across a crash.
  if (!replay) closeRequests(writer, agent, toolCallId);
  const result = replay
    ? "This call was interrupted, and runs again."
    : output
      ? `${INTERRUPTED} Its last output:\n${output}`
      : INTERRUPTED;
  writer.record({
    type: "tool.ended",
    agent: agent.id,
    span,
    toolCallId,
    parentToolCallId,
    tool,
    status: "interrupted",
    result,
    replay,
  });
}

/** Every call that a model makes is recorded, also one that its agent's end overtook. */
export function recordUnstartedCalls(writer: RunWriter, agent: AgentState): void {
  for (const [toolCallId, { unstartedIn }] of agent.calls)
    if (unstartedIn) skipCall(writer, agent, toolCallId, unstartedIn);
}

/**
 * An imported file is data, so no call in it runs. Nor do those of a reply that was written for another machine's paths.
 * One that waits for an agent or a person is joined again.
 */
export function dropForeignCalls(writer: RunWriter, agent: AgentState, isJustImported: boolean): void {
  if (!isJustImported && !agent.calls.values().some((call) => call.namesOldPlace && !isWait(call))) return;
  for (const [toolCallId, call] of agent.calls) {
    if (isWait(call)) continue;
    closeRequests(writer, agent, toolCallId);
    skipCall(writer, agent, toolCallId, call.unstartedIn ?? writer.state.started.span);
  }
}

function skipCall(writer: RunWriter, agent: AgentState, toolCallId: string, parentSpan: string): void {
  const { tool, args } = agent.calls.get(toolCallId) as PendingCall;
  const call = { agent: agent.id, span: newSpanId(), toolCallId, parentToolCallId: agent.parentToolCallId, tool };
  writer.record({ type: "tool.started", ...call, parentSpan, args, replaySafe: false });
  writer.record({ type: "tool.ended", ...call, status: "interrupted", result: NEVER_RAN });
}

export function closeRequests(writer: RunWriter, agent: AgentState, call: string): void {
  for (const { request, kind, toolCallId } of pendingInputsOf(writer.state, agent))
    if (toolCallId === call) writer.record({ type: "request.closed", agent: agent.id, request, kind });
}
