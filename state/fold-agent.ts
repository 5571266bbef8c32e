import type { Event, EventOf } from "../protocol/events.ts";
import { NO_USAGE } from "../protocol/usage.ts";
import { batchTaskOf } from "./batch.ts";
import { isFinished } from "./display-state.ts";
import { noEntries, noItems, withEntry, withItem } from "./entries.ts";
import { applyHooks, noHooksYet } from "./fold-hooks.ts";
import { dropWorktrees, giveWorktree } from "./fold-worktree.ts";
import { isAskedCompaction } from "./recoveries.ts";
import { noRepetition } from "./repetition.ts";
import type { FailureCounts, MutableAgentState, MutableRunState, Work } from "./state.ts";

export const noFailures = (): FailureCounts => ({ restarts: 0, overflows: 0, models: noEntries() });

/** Whoever resumes a run has had the chance to fix things, so an agent gets its retries and its first model back. */
export function forgetFailures(agent: MutableAgentState): void {
  agent.failures = noFailures();
  agent.fallbackModel = agent.chosenEffort = agent.retryAt = agent.recovery = undefined;
}

const noWork = (): Work => ({ turns: 0, workedMs: 0, outOfRoom: 0, notices: {}, repetition: noRepetition() });

export function addAgent(run: MutableRunState, event: EventOf<"agent.created">): void {
  const parent = event.parent === null ? undefined : run.agents.get(event.parent);
  const agent: MutableAgentState = {
    id: event.agent,
    name: event.name,
    task: event.task,
    key: event.key,
    label: event.label,
    givenModel: event.model,
    cwd: event.cwd ?? parent?.cwd,
    maxTokens: event.maxTokens,
    spentTokens: 0,
    isPaused: (parent ?? run).isPaused,
    schema: event.schema,
    parent,
    children: [],
    parentToolCallId: null,
    reachedBy: noEntries(),
    sent: noItems(),
    createdSeq: event.seq,
    createdAt: run.lastEventAt,
    lastEventAt: run.lastEventAt,
    usage: NO_USAGE,
    chosenModel: event.model ?? (parent || run.isModelReplaced ? undefined : batchTaskOf(run.plan, event.agent)?.model),
    context: { tokens: 0 },
    isIsolated: event.worktree !== undefined || event.awaitsWorktree === true,
    sharedWorktree: parent ? undefined : run.sharedWorktree,
    tools: noEntries(),
    calls: noEntries(),
    answers: noEntries(),
    questions: noEntries(),
    inbox: [],
    jobs: noEntries(),
    todos: [],
    hooks: noHooksYet(),
    answerSoFar: "",
    earlierAnswers: [],
    refusedAnswers: [],
    work: noWork(),
    failures: noFailures(),
    compactable: event.history !== undefined,
    recoveries: 0,
  };
  if (parent && event.history) agent.isFork = true;
  if (event.worktree) giveWorktree(run, agent, event.worktree);
  run.agents.set(agent.id, agent);
  if (parent) parent.children.push(agent);
  else addTopLevel(run, agent, event.slice);
  attachToCall(agent, parent, event.parentToolCallId);
  for (const entry of event.history ?? []) {
    if (entry.role === "assistant") for (const id of Object.keys(entry.results)) run.callIds.add(id);
  }
}

/** The slices of a batch begin its tasks out of order. */
function addTopLevel({ topLevel, slices }: MutableRunState, agent: MutableAgentState, slice?: number): void {
  topLevel.splice(topLevel.findLastIndex(({ id }) => Number(id) < Number(agent.id)) + 1, 0, agent);
  if (slice !== undefined) slices.set(slice, [...(slices.get(slice) ?? []), agent]);
}

/** An agent's life between its spans: its end, its messages, its recoveries and what it asks of a person. */
export function applyToAgent(run: MutableRunState, agent: MutableAgentState, event: Event): void {
  switch (event.type) {
    case "agent.ending":
      setOutcome(agent, { status: event.status, cause: event.cause, message: event.message });
      break;
    case "agent.ended":
      agent.ended = event;
      countEnd(run, agent, +1);
      agent.calls = noEntries();
      if (agent.tools.size === 0) agent.tools = noEntries();
      agent.earlierAnswers = [];
      agent.refusedAnswers = [];
      if (agent.answer) agent.answer.isGiven = true;
      agent.recovery = agent.retryAt = undefined;
      agent.reportsTo?.inbox.push({ id: event.seq, from: "child", ended: event });
      break;
    case "agent.continued":
      countEnd(run, agent, -1);
      agent.ended = agent.pendingOutcome = undefined;
      agent.work = noWork();
      agent.spentTokens = 0;
      agent.failures = noFailures();
      if (event.task !== undefined) startOver(run, agent, event.task, event.seq);
      attachToCall(agent, event.by === null ? undefined : run.agents.get(event.by), event.parentToolCallId);
      agent.isPaused ||= (agent.reportsTo ?? run).isPaused;
      break;
    case "agent.compacted":
      agent.compaction = undefined;
      agent.compactable = false;
      agent.hooks.start = "compact";
      agent.areTodosDue = true;
      agent.changedFacts = undefined;
      break;
    case "todo.updated":
      agent.todos = event.items;
      break;
    case "hooks.ended":
      applyHooks(agent, event);
      break;
    case "agent.session":
      agent.session = event.session;
      break;
    case "message.queued":
      queue(run, agent, event);
      break;
    case "message.delivered":
      deliver(agent, event);
      break;
    case "recovery":
      recover(run, agent, event);
      break;
    case "request.opened":
      run.pendingInputs.set(event.request, event);
      run.inputCount++;
      break;
    case "request.closed": {
      const opened = run.pendingInputs.get(event.request);
      const { timedOutMs, answer = timedOutMs === undefined ? undefined : { timedOutMs } } = event;
      if (opened && answer !== undefined) agent.answers = withEntry(agent.answers, subjectOf(opened), answer);
      if (event.answer === "always") for (const rule of opened?.rules ?? []) run.liftedRules.add(rule);
      run.pendingInputs.delete(event.request);
      agent.answeredAt = run.lastEventAt;
      break;
    }
  }
}

/** The first outcome stands. Whatever still works below the agent is aborted with it. */
export function setOutcome(
  agent: MutableAgentState,
  pendingOutcome: NonNullable<MutableAgentState["pendingOutcome"]>,
): void {
  agent.pendingOutcome ??= pendingOutcome;
  const inherited =
    pendingOutcome.status === "aborted"
      ? pendingOutcome
      : {
          status: "aborted" as const,
          cause: pendingOutcome.cause,
          message: `Agent ${agent.id} ${pendingOutcome.status}`,
        };
  for (const child of agent.children) setOutcome(child, inherited);
}

function startOver(run: MutableRunState, agent: MutableAgentState, task: string, seq: number): void {
  agent.task = task;
  agent.startedOverSeq = seq;
  agent.hooks = noHooksYet();
  agent.answer = agent.doubtedAnswer = agent.session = agent.compaction = undefined;
  agent.answerSoFar = "";
  agent.todos = [];
  agent.changedFacts = undefined;
  agent.context.tokens = 0;
  agent.compactable = agent.hasMoved = false;
  // What a person has told it, and it has not heard yet, still holds.
  agent.inbox = agent.inbox.filter(({ from }) => from === "person");
  dropWorktrees(run, agent);
}

type Request = Pick<EventOf<"request.opened">, "kind" | "toolCallId" | "text" | "isFurther">;

/** What an answer is to. It serves the same request of a replayed call, and no other request of that call. */
export const subjectOf = ({ kind, toolCallId, text, isFurther }: Request) =>
  `${kind} ${toolCallId}${isFurther ? ` ${text}` : ""}`;

function countEnd({ ends, started }: MutableRunState, { parent, ended }: MutableAgentState, change: 1 | -1): void {
  if (parent || !ended) return;
  ends.all += change;
  if (ended.status !== "succeeded") ends.unsuccessful += change;
  if (ended.seq > started.seq) ends.lately += change;
}

function attachToCall(
  agent: MutableAgentState,
  caller: MutableAgentState | undefined,
  toolCallId: string | null,
): void {
  agent.reportsTo = caller;
  agent.parentToolCallId = toolCallId;
  agent.parentSpan = caller?.tools.values().find((call) => call.toolCallId === toolCallId)?.span;
  if (caller && toolCallId !== null) caller.reachedBy = withEntry(caller.reachedBy, toolCallId, agent);
}

function senderOf({ parent }: MutableAgentState, toolCallId: string): MutableAgentState | undefined {
  if (!parent) return undefined;
  return parent.tools.values().some((call) => call.toolCallId === toolCallId) ? parent : senderOf(parent, toolCallId);
}

function queue(run: MutableRunState, agent: MutableAgentState, event: EventOf<"message.queued">): void {
  const { seq: id, from, text, followUp = false, topic, toolCallId, asker } = event;
  const isWarning = topic === "budget" || topic === "deadline";
  if (isWarning) run.nearlySpent.add(topic);
  const isMinor = from === "brood" && topic !== "expired";
  if (topic !== "unanswered") agent.inbox.push({ id, from, text, followUp, topic, isMinor });
  // What a parent sends before it has seen a question is no reply to that.
  for (const question of from === "parent" || topic === "unanswered" ? agent.questions.values() : [])
    if (!agent.reportsTo?.inbox.some((letter) => letter.id === question.seq)) question.reply ??= event;
  if (!toolCallId) return;
  const sender = asker ? run.agents.get(asker) : senderOf(agent, toolCallId);
  if (sender && asker) sender.questions = withEntry(sender.questions, toolCallId, { seq: id });
  else if (sender) sender.sent = withItem(sender.sent, toolCallId);
}

function deliver(agent: MutableAgentState, { id, from, topic, text }: EventOf<"message.delivered">): void {
  agent.inbox = agent.inbox.filter((letter) => letter.id !== id);
  if (from === "person" || from === "parent") agent.work = { ...noWork(), workedMs: agent.work.workedMs };
  if (topic) agent.work.notices[topic] = (agent.work.notices[topic] ?? 0) + 1;
  if (topic) agent.failures.nudge = undefined;
  if (topic === "context") agent.hooks.context.shift();
  if (topic === "moved") agent.hasMoved = false;
  if (topic === "todo") agent.areTodosDue = false;
  if (topic === "facts") agent.changedFacts = text;
  const { answer } = agent;
  if (answer) agent.answerSoFar = topic === "length" ? answer.text : "";
  // With a schema each answer is whole by itself.
  if (answer && isFinished(agent) && !answer.isGiven && !agent.schema)
    (wasRefused(answer) ? agent.refusedAnswers : agent.earlierAnswers).push(answer.text);
  agent.answer = undefined;
}

/** A check that a person has interrupted gave no verdict. */
const wasRefused = ({ stopHooks, verified }: NonNullable<MutableAgentState["answer"]>) =>
  stopHooks?.blocked !== undefined || (verified?.passed === false && !verified.isInterrupted);

function recover(run: MutableRunState, agent: MutableAgentState, event: EventOf<"recovery">): void {
  if (!isAskedCompaction(event)) {
    agent.recovery = event;
    agent.recoveries++;
  }
  switch (event.action) {
    case "retry":
      agent.retryAt = run.lastEventAt + (event.delayMs ?? 0);
      agent.failures.retryingSince ??= run.lastEventAt;
      agent.failures.withoutExtras ||= event.withoutExtras;
      break;
    case "nudge":
      agent.failures.nudge = agent.failures.models.get(agent.model ?? "")?.last;
      break;
    case "restart":
      if (event.cause !== "user") agent.failures.restarts++;
      else {
        agent.failures = noFailures();
        agent.retryAt = undefined;
        if (event.model) [agent.chosenModel, agent.fallbackModel] = [event.model, undefined];
      }
      break;
    case "fallback":
      agent.fallbackModel = event.model;
      break;
    case "compact": {
      if (event.runtime) break;
      // The policy answers a summary that keeps failing with `compact` again: that one goes without the model.
      const failures = event.cause === "user" ? 0 : (agent.compaction?.failures ?? 0);
      agent.compaction = {
        instructions: event.instructions ?? agent.compaction?.instructions,
        failures,
        withoutModel: failures > 0,
        isManual: event.cause === "user" || agent.compaction?.isManual,
      };
      break;
    }
  }
}
