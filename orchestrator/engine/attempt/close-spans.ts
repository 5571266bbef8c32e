import type { EventOf } from "../../../protocol/events.ts";
import type { Failure } from "../../../protocol/failure.ts";
import type { Usage } from "../../../protocol/usage.ts";
import { pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import { asShown } from "../../../system/text/terminal-text.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Streams } from "../streams.ts";
import { newSpanId } from "../trace-ids.ts";

const LAST_OUTPUT_CHARACTERS = 2000;
const NEVER_RAN = "This call was interrupted before it began.";
const INTERRUPTED = "This call was interrupted, and its outcome is unknown. Check what it did before you run it again.";

/** What only the supervisor that ran the attempt knows. */
interface Known {
  failure?: Failure;
  workedMs?: number;
  streams?: Streams;
  stopped?: string[];
  /** Of the open request, with as much of its reply as came. */
  estimate?: Usage;
}

/** Writes the ends that an agent's worker no longer can, whether it died just now or with an earlier supervisor. */
export function closeSpans(
  writer: RunWriter,
  agent: AgentState,
  { failure, workedMs, streams, stopped, estimate = agent.modelRequest?.estimate }: Known,
): void {
  const { id, attempt, modelRequest, pendingOutcome } = agent;
  if (!attempt) return;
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
  writer.record({ type: "attempt.ended", agent: id, span: attempt.span, status, failure, workedMs, stopped });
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
  const requests = pendingInputsOf(writer.state, agent).filter((request) => request.toolCallId === toolCallId);
  const replay = isReplayed(writer, agent, call);
  // A replayed call finds its request still open, so the person's answer is good across a crash.
  if (!replay)
    for (const { request, kind } of requests) writer.record({ type: "request.closed", agent: agent.id, request, kind });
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
  const { id, parentToolCallId } = agent;
  for (const [toolCallId, { tool, args, unstartedIn: parentSpan }] of agent.calls) {
    if (!parentSpan) continue;
    const call = { agent: id, span: newSpanId(), toolCallId, parentToolCallId, tool };
    writer.record({ type: "tool.started", ...call, parentSpan, args, replaySafe: false });
    writer.record({ type: "tool.ended", ...call, status: "interrupted", result: NEVER_RAN });
  }
}
