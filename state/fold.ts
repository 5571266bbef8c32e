import type { Event, EventOf } from "../protocol/events.ts";
import type { Flags } from "../protocol/plan.ts";
import { addUsage, NO_USAGE } from "../protocol/usage.ts";
import { withDealt } from "./batch.ts";
import { countedUsage, isOfSideRequest } from "./counted-usage.ts";
import { addAgent, applyToAgent, forgetFailures, setOutcome } from "./fold-agent.ts";
import { applyToAttempt } from "./fold-attempt.ts";
import { applyToCache } from "./fold-cache.ts";
import { applyToChanges } from "./fold-changes.ts";
import { applyImport } from "./fold-import.ts";
import { applyToJobs } from "./fold-jobs.ts";
import { applyToKeepAlive } from "./fold-keep-alive.ts";
import { applyMove, enterPlace } from "./fold-move.ts";
import { resumeSlice } from "./fold-slice.ts";
import { applySteering, setPaused } from "./fold-steering.ts";
import { applyToWorktree, reopenWorktreesInUse } from "./fold-worktree.ts";
import { currentPeriod, showsSupervisorAlive } from "./running-time.ts";
import type { Letter, MutableAgentState, MutableRunState, RunState } from "./state.ts";

/** The state after these events. It reads no clock, setting or file, so every reader of a journal sees the same run. */
export function fold(events: Iterable<Event>): RunState {
  let state: RunState | undefined;
  for (const event of events) state = advance(state, event);
  if (!state) throw new Error("the journal is empty");
  return state;
}

/** One step of the fold. It changes `state` in place: copying it for each event would make a long run quadratic. */
export function advance(state: RunState | undefined, event: Event): RunState {
  const run = (state as MutableRunState | undefined) ?? begin(event);
  run.seq = event.seq;
  // A merge may come days after the run, and adds nothing to its time.
  const isLate =
    run.ended !== undefined &&
    /^changes\.|^(run\.moved|worktree\.(rebuilt|closed)|job\.ended|agent\.rewound)$/.test(event.type);
  if (!isLate) run.lastEventAt = Date.parse(event.time);
  // Such a request is no sign that its agent, or the run, gets anywhere.
  const isAside = isOfSideRequest(run, event);
  const period = currentPeriod(run);
  if (period && showsSupervisorAlive(event)) period.end = Math.max(period.end, run.lastEventAt);
  switch (event.type) {
    case "run.started":
      if (!event.offline) run.periods.push({ start: run.lastEventAt, end: run.lastEventAt });
      run.predatesCheckpoints ||= !event.root && !event.offline;
      if (state) resume(run, event);
      else if (event.pool) enterPlace(run, event.pool);
      if (event.facts) run.promptStart ??= event;
      break;
    case "run.ended":
      run.ended = event;
      if (event.status === "failed" || event.cause === "failures") run.lastFailure = event;
      run.hasStoppedForFailures ||= event.cause === "failures";
      run.keeper = event.keeper;
      if (event.status === "suspended") break;
      run.aborting = false;
      setPaused(run, undefined, false);
      break;
    case "paused":
    case "unpaused":
      setPaused(run, event.agent, event.type === "paused");
      break;
    case "run.imported":
      applyImport(run, event);
      break;
    case "run.moved":
      applyMove(run, event);
      break;
    case "tasks.dealt":
      run.plan = withDealt(run.plan, event);
      break;
    case "slice.started":
      resumeSlice(run, event);
      break;
    case "slice.ended":
      break;
    case "run.aborting":
      run.aborting = true;
      for (const agent of run.topLevel)
        setOutcome(agent, { status: "aborted", cause: "user", message: "The run was aborted" });
      break;
    case "warning":
      run.warnings.add(event.message);
      if (event.server) run.unavailableServers.add(event.server);
      break;
    case "resume.cancelled":
      run.resumeCancelled ??= event;
      break;
    case "agent.created":
      addAgent(run, event);
      break;
    default: {
      const agent = run.agents.get(event.agent ?? "");
      if (!agent) break; // It is about files alone, or of a type that a later release added.
      if (!isLate && !isAside) agent.lastEventAt = run.lastEventAt;
      applyToCache(run, agent, event);
      applyToAgent(run, agent, event);
      applyToAttempt(run, agent, event);
      applySteering(agent, event);
      applyToJobs(run, agent, event);
      if (event.type === "model.ended") countUsage(run, agent, event);
      if (event.type === "attempt.ended" && agent.awaitsUsage) giveUpOnUsage(run, agent);
    }
  }
  applyToWorktree(run, event);
  applyToChanges(run, event);
  if (!isAside) applyToKeepAlive(run, event);
  return run;
}

/** One sum for the run, the agent and the model, so that the three always agree. */
function countUsage(run: MutableRunState, agent: MutableAgentState, event: EventOf<"model.ended">): void {
  const model = run.models.get(event.model) ?? { requests: 0, failed: 0, usage: NO_USAGE };
  run.models.set(event.model, model);
  model.requests++;
  if (event.status !== "ok") model.failed++;
  if (event.usageFollows || event.usage) agent.awaitsUsage = event.usageFollows;
  const usage = countedUsage(event);
  if (usage) for (const sum of [run, agent, model]) sum.usage = addUsage(sum.usage, usage);
  const { input, output, cost } = event.estimate ?? event.usage ?? NO_USAGE;
  run.spent = { tokens: run.spent.tokens + input + output, cost: run.spent.cost + (cost ?? 0) };
  for (let each: typeof agent.parent = agent; each; each = each.parent) each.spentTokens += input + output;
}

function giveUpOnUsage(run: MutableRunState, agent: MutableAgentState): void {
  agent.awaitsUsage = undefined;
  for (const sum of [run, agent, run.models.get(agent.model ?? "")])
    if (sum) sum.usage = { ...sum.usage, incomplete: true };
}

function begin(event: Event): MutableRunState {
  if (event.type !== "run.started" || !event.plan) throw new Error("the journal does not begin with the run's start");
  return {
    id: event.run,
    mark: event.run,
    seq: 0,
    plan: event.plan,
    startedAt: Date.parse(event.time),
    lastEventAt: 0,
    started: event,
    firstCommit: event.commit,
    periods: [],
    hasStoppedForFailures: false,
    isModelReplaced: false,
    aborting: false,
    isPaused: false,
    liftedRules: new Set(),
    nearlySpent: new Set(),
    usage: NO_USAGE,
    models: new Map(),
    spent: { tokens: 0, cost: 0 },
    agents: new Map(),
    topLevel: [],
    slices: new Map(),
    ends: { all: 0, unsuccessful: 0, lately: 0 },
    pendingInputs: new Map(),
    inputCount: 0,
    callIds: new Set(),
    rateLimitedUntil: new Map(),
    lastAnswered: new Map(),
    reached: new Set(),
    processes: [],
    changes: [],
    undone: new Map(),
    unrecorded: [],
    predatesCheckpoints: false,
    folders: new Map(),
    applying: new Map(),
    spentStaging: [],
    checkouts: new Map(),
    warnings: new Set(),
    unavailableServers: new Set(),
  };
}

/** An answer is held to the `--verify` and the `--schema` of the latest start. A workflow's step keeps its own schema. */
function renewDemands(agent: MutableAgentState, before: Flags, now: Flags): void {
  if (agent.answer && now.verify !== before.verify) agent.answer.verified = undefined;
  if (now.schema && JSON.stringify(agent.schema) === JSON.stringify(before.schema)) agent.schema = now.schema;
}

/** Each start has a time limit of its own, and may have another budget. A warning that has yet to arrive may no longer hold. */
function renewLimits({ nearlySpent, topLevel: [lead], started }: MutableRunState, { budget }: EventOf<"run.started">) {
  const isWarning = (letter: Letter) => "topic" in letter && (letter.topic === "budget" || letter.topic === "deadline");
  nearlySpent.delete("deadline");
  if (lead?.inbox.some(isWarning) || budget.cost !== started.budget.cost || budget.tokens !== started.budget.tokens)
    nearlySpent.clear();
  if (lead) lead.inbox = lead.inbox.filter((letter) => !isWarning(letter));
}

function resume(run: MutableRunState, event: EventOf<"run.started">): void {
  const modelGivenAnew = event.isModelGiven || event.flags.model !== run.started.flags.model;
  for (const agent of run.agents.values()) {
    forgetFailures(agent);
    agent.isHeld &&= event.offline;
    if (modelGivenAnew && !agent.parent) agent.chosenModel = undefined;
  }
  // Each message of a conversation is a resume, and its session goes on.
  if (event.pid !== run.started.pid) for (const { hooks } of run.topLevel) hooks.start ??= "resume";
  for (const agent of run.topLevel) renewDemands(agent, { ...run.started.flags, ...run.untrusted }, event.flags);
  run.isModelReplaced ||= modelGivenAnew;
  renewLimits(run, event);
  if (!event.offline) {
    run.untrusted = undefined;
    reopenWorktreesInUse(run);
  }
  run.started = event;
  if (run.ended) run.unavailableServers.clear();
  run.ended = undefined;
  run.ends.lately = 0;
  run.processes = [];
  run.spentStaging = [];
  run.warnings.clear();
}
