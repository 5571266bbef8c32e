import { providerOf } from "../protocol/assignment.ts";
import { callsOf, type Reply, textOf } from "../protocol/conversation.ts";
import { isWait } from "../protocol/delegation.ts";
import type { Event, EventOf } from "../protocol/events.ts";
import { type Failure, isWasted } from "../protocol/failure.ts";
import { commandOutcomeOf } from "./calls.ts";
import { isSideRequest } from "./counted-usage.ts";
import { noEntries, withEntry } from "./entries.ts";
import { noFailures } from "./fold-agent.ts";
import { afterTurn, noRepetition, repeatsOf } from "./repetition.ts";
import type { CommandOutcome, MutableAgentState, MutableRunState } from "./state.ts";
import { worktreeOf } from "./tree.ts";

/** What an agent does inside its worker: attempts, model requests and tool calls. */
export function applyToAttempt(run: MutableRunState, agent: MutableAgentState, event: Event): void {
  switch (event.type) {
    case "attempt.started":
      agent.attempt = event;
      agent.ownModel = event.ownModel ?? agent.ownModel;
      break;
    case "attempt.ended":
      agent.attempt = undefined;
      agent.work.workedMs = event.workedMs ?? agent.work.workedMs;
      break;
    case "model.started":
      if (isSideRequest(event)) {
        agent.sideRequest = event;
        break;
      }
      agent.modelRequest = event;
      agent.model = event.model;
      agent.context.window = event.contextWindow;
      agent.retryAt = undefined;
      agent.hasWaited = false;
      break;
    case "model.ended":
      if (event.span === agent.sideRequest?.span) agent.sideRequest = undefined;
      else endRequest(run, agent, event);
      break;
    case "tool.started": {
      agent.tools = withEntry(agent.tools, event.span, event);
      run.callIds.add(event.toolCallId);
      const pending = agent.calls.get(event.toolCallId);
      if (pending) pending.unstartedIn = undefined;
      agent.hasWaited ||= isWait(event);
      const child = agent.reachedBy.get(event.toolCallId);
      if (child?.parentToolCallId === event.toolCallId) child.parentSpan = event.span; // A replayed call has a new span.
      break;
    }
    case "tool.ended": {
      const start = agent.tools.get(event.span);
      noteCheck(run, start && commandOutcomeOf(start, event));
      endCall(agent, event);
      break;
    }
    case "agent.ended":
      for (const toolCallId of agent.questions.keys()) withdrawQuestion(agent, toolCallId);
      break;
    case "process.started":
      run.processes.push({ pid: event.pid, since: event.since });
      break;
  }
}

function endRequest(run: MutableRunState, agent: MutableAgentState, event: EventOf<"model.ended">): void {
  const { model, reply, failure } = event;
  const { purpose, seq: begun = 0 } = agent.modelRequest ?? {};
  const isSummary = purpose === "summary";
  agent.modelRequest = undefined;
  if (reply || (failure && !failure.unreachable)) run.reached.add(providerOf(model));
  if (reply) run.lastAnswered.set(model, Math.max(begun, run.lastAnswered.get(model) ?? 0));
  if (failure?.cause === "rate_limit" && failure.retryAfterMs) {
    run.rateLimitedUntil.set(
      model,
      Math.max(run.rateLimitedUntil.get(model) ?? 0, run.lastEventAt + failure.retryAfterMs),
    );
  }
  const thinker = isSummary ? agent.compaction : agent.work;
  if (thinker && failure?.detail === "thinking") thinker.outOfRoom = (thinker.outOfRoom ?? 0) + 1;
  if (isSummary) {
    if (failure && agent.compaction) agent.compaction.failures++;
  } else if (failure) {
    noteFailure(agent, event, failure);
  } else if (reply) {
    const size = event.usage ?? event.estimate;
    if (size) agent.context.tokens = size.input + size.output;
    noteReply(run, agent, reply);
  }
}

function noteFailure({ failures }: MutableAgentState, { model, seq }: EventOf<"model.ended">, failure: Failure): void {
  if (failure.cause === "overflow") failures.overflows++;
  const { count = 0, stalls = 0, wasted = 0, since = seq } = failures.models.get(model) ?? {};
  failures.models = withEntry(failures.models, model, {
    count: count + 1,
    stalls: stalls + Number(failure.cause === "stall"),
    wasted: wasted + Number(isWasted(failure)),
    since,
    last: failure,
  });
}

function noteReply(run: MutableRunState, agent: MutableAgentState, reply: Reply): void {
  agent.failures = noFailures();
  agent.recovery = undefined;
  agent.compactable = true;
  agent.work.turns++;
  agent.hooks.start = undefined;
  agent.hooks.isTaskChecked = true;
  agent.answers = noEntries();
  agent.calls = new Map(
    callsOf(reply).map(({ id, name, args }) => [id, { tool: name, args, unstartedIn: agent.attempt?.span }]),
  );
  for (const id of agent.calls.keys()) run.callIds.add(id);
  if (agent.calls.size === 0) {
    const text = agent.answerSoFar + textOf(reply);
    const isCall = reply.callAsText && !(agent.schema && /^\s*(?:```|[[{])/.test(text)); // A schema may ask for one.
    if (!isCall && agent.doubtedAnswer && !agent.schema) agent.earlierAnswers.push(agent.doubtedAnswer);
    agent.doubtedAnswer = isCall ? (agent.doubtedAnswer ?? text) : undefined;
    // A call that was cut off as text cannot be finished as one.
    agent.answer = isCall ? { text, cutOff: false, callAsText: true } : { text, cutOff: reply.cutOff ?? false };
    agent.work.repetition = noRepetition();
  } else {
    agent.answer = agent.doubtedAnswer = undefined;
  }
  if (!agent.answer?.cutOff) agent.work.notices.length = 0;
  if (agent.calls.size > 0) agent.work.notices.malformed = agent.work.notices.hook = 0;
  agent.answerSoFar = "";
}

export function noteCheck(run: MutableRunState, outcome: CommandOutcome | undefined): void {
  if (outcome && (outcome.tool === "verify" || run.lastCheck?.tool !== "verify")) run.lastCheck = outcome;
}

function withdrawQuestion({ questions, reportsTo: parent }: MutableAgentState, toolCallId: string): void {
  const id = questions.get(toolCallId)?.seq;
  if (parent && questions.delete(toolCallId)) parent.inbox = parent.inbox.filter((letter) => letter.id !== id);
}

function endCall(agent: MutableAgentState, event: EventOf<"tool.ended">): void {
  const isOutermost = agent.tools.get(event.span)?.parentSpan === agent.attempt?.span;
  agent.tools.delete(event.span);
  const { takes, replay, status } = event;
  if (takes) agent.inbox = agent.inbox.filter(({ id }) => !takes.includes(id));
  if (replay) return;
  withdrawQuestion(agent, event.toolCallId);
  const { work } = agent;
  if (agent.calls.delete(event.toolCallId)) {
    // An interrupted call has no digest. It stands for itself, since its outcome is unknown. So does a patient one.
    work.repetition.turn.push((!event.isSlow && event.digest) || event.span);
    if (agent.calls.size > 0) return;
    work.repetition = afterTurn(work.repetition);
    if (repeatsOf(work.repetition) === 1) work.notices.loop = 0;
  } else if (isOutermost && (status !== "interrupted" || event.digest)) {
    // A command that a crash cut short runs again. One that a person stopped has a result.
    noteOwnCommand(agent, event);
  }
}

function noteOwnCommand(agent: MutableAgentState, { seq: id, tool, status, result: output }: EventOf<"tool.ended">) {
  const isInterrupted = status === "interrupted";
  if (tool === "verify" && agent.answer) agent.answer.verified = { passed: status === "ok", output, isInterrupted };
  const worktree = worktreeOf(agent);
  if (tool !== "setup" || !worktree) return;
  worktree.setup = { passed: status === "ok" || isInterrupted, output };
  const text = `A person interrupted the set-up of your worktree, so some of it may be missing.\n\n${output}`;
  if (isInterrupted) agent.inbox.push({ id, from: "brood", text, followUp: false, isMinor: true });
}
