import { isWait } from "../protocol/delegation.ts";
import type { Cause } from "../protocol/failure.ts";
import type { Todo } from "../protocol/steering-events.ts";
import type { Usage } from "../protocol/usage.ts";
import { type DisplayState, displayStateOf, mustPause } from "./display-state.ts";
import { labelOf } from "./label.ts";
import { isLive, type RunSnapshot } from "./snapshot.ts";
import type { AgentState } from "./state.ts";

/** An agent counts as quiet after this long without progress, or after a third of its timeout if that is sooner. */
const QUIET_MS = 30_000;

/** How an agent is getting on. It costs little, so that a view can ask it of a whole batch for each frame. */
export interface Activity {
  state: DisplayState;
  /** Whether it should be making progress, and has made none for a while. */
  quiet: boolean;
  /** Since its last progress. It is 0 unless it `isWorking`. */
  idleMs: number;
  /** Until its model request or its oldest call times out. */
  timeoutInMs?: number;
}

/** One agent's row, in any view. */
export interface AgentSummary extends Activity {
  agent: string;
  parent: string | null;
  name: string;
  label?: string;
  task: string;
  /** Whether it is to pause, once what it is in has ended. */
  isPausing: boolean;
  /** Its own, without its children's. */
  usage: Usage;
  /** Why it ended without success, or why it is asking its model again. */
  failure?: { cause: Cause; message?: string };
  /** Whether it is queued only because memory is short. */
  waitsForMemory: boolean;
  /** Whether it waits for its parent to answer a question. */
  asksParent: boolean;
  todos: readonly Todo[];
  /** Its running calls that do work of their own, oldest first. */
  calls: { tool: string; args: Record<string, unknown>; runningMs: number }[];
}

export const isWorking = (state: DisplayState) => state === "model" || state === "tool";

export function needsAttention({ state, quiet }: Activity): boolean {
  return quiet || state === "blocked" || state === "backoff" || state === "failed";
}

export function activityOf(snapshot: RunSnapshot, agent: AgentState): Activity {
  const state = displayStateOf(snapshot.run, agent, snapshot.supervised, snapshot.now);
  return isWorking(state) ? { state, ...measureSilence(snapshot, agent) } : { state, quiet: false, idleMs: 0 };
}

export function summarizeAgent(snapshot: RunSnapshot, agent: AgentState): AgentSummary {
  const { run, now } = snapshot;
  const activity = activityOf(snapshot, agent);
  const { state } = activity;
  const retry = isLive(snapshot) && agent.recovery?.action === "retry" ? agent.recovery : undefined;
  const { cause, message } = agent.ended ?? retry ?? {};
  const calls = isLive(snapshot) ? workingCalls(agent) : [];
  return {
    agent: agent.id,
    parent: agent.parent?.id ?? null,
    name: agent.name,
    label: labelOf(run, agent),
    task: agent.task,
    ...activity,
    isPausing: isLive(snapshot) && state !== "paused" && mustPause(agent),
    usage: agent.usage,
    failure: cause && { cause, message },
    waitsForMemory: state === "queued" && snapshot.liveOutput.shortage?.agents.includes(agent.id) === true,
    asksParent: isLive(snapshot) && agent.questions.size > 0,
    todos: agent.todos,
    calls: calls.map(({ tool, args, time }) => ({ tool, args, runningMs: now - Date.parse(time) })),
  };
}

const workingCalls = (agent: AgentState) => [...agent.tools.values()].filter((call) => !isWait(call));

function measureSilence({ now, liveOutput }: RunSnapshot, agent: AgentState) {
  const { modelRequest, answeredAt = 0, lastEventAt } = agent;
  // Not its latest event: a message sent to a stuck agent is no progress. Nor does the wait for an approval count.
  const startOf = (span?: { time: string }) => (span ? Math.max(answeredAt, Date.parse(span.time)) : lastEventAt);
  const calls = modelRequest ? [] : workingCalls(agent);
  const progressAt = Math.max(startOf(modelRequest ?? calls.at(-1)), liveOutput.agents[agent.id]?.at ?? 0);
  const idleMs = Math.max(0, now - progressAt);
  const [oldest] = calls;
  const timeoutMs = (oldest ?? modelRequest)?.timeoutMs ?? Number.POSITIVE_INFINITY;
  // A call's clock runs from its start; a model's starts again whenever it streams.
  const leftMs = (oldest ? startOf(oldest) : progressAt) + timeoutMs - now;
  return {
    quiet: idleMs >= Math.min(QUIET_MS, timeoutMs / 3),
    idleMs,
    timeoutInMs: leftMs > 0 && Number.isFinite(leftMs) ? leftMs : undefined,
  };
}
