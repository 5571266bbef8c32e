import { isWait } from "../protocol/delegation.ts";
import type { Cause } from "../protocol/failure.ts";
import type { Todo } from "../protocol/steering-events.ts";
import type { Usage } from "../protocol/usage.ts";
import { type DisplayState, displayStateOf, mustPause } from "./display-state.ts";
import { labelOf } from "./label.ts";
import { isLive, type RunSnapshot } from "./snapshot.ts";
import type { AgentState } from "./state.ts";
import { agentsOf } from "./tree.ts";

/** An agent counts as quiet after this long without progress, or after a third of its timeout if that is sooner. */
const QUIET_MS = 30_000;

/** One agent's row, in any view. */
export interface AgentSummary {
  agent: string;
  parent: string | null;
  name: string;
  label?: string;
  task: string;
  state: DisplayState;
  /** Whether it is to pause, once what it is in has ended. */
  isPausing: boolean;
  /** Whether it should be making progress, and has made none for a while. */
  quiet: boolean;
  /** Since its last progress. It is 0 unless it `isWorking`. */
  idleMs: number;
  /** Until its model request or its oldest call times out. */
  timeoutInMs?: number;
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

export function needsAttention({ state, quiet }: AgentSummary): boolean {
  return quiet || state === "blocked" || state === "backoff" || state === "failed";
}

/** In the order of the tree. */
export const summarizeAgents = (snapshot: RunSnapshot) =>
  agentsOf(snapshot.run).map((agent) => summarizeAgent(snapshot, agent));

export function summarizeAgent(snapshot: RunSnapshot, agent: AgentState): AgentSummary {
  const { run, supervised, now } = snapshot;
  const state = displayStateOf(run, agent, supervised, now);
  const retry = isLive(snapshot) && agent.recovery?.action === "retry" ? agent.recovery : undefined;
  const { cause, message } = agent.ended ?? retry ?? {};
  const calls = isLive(snapshot) ? workingCalls(agent) : [];
  return {
    agent: agent.id,
    parent: agent.parent?.id ?? null,
    name: agent.name,
    label: labelOf(run, agent),
    task: agent.task,
    state,
    isPausing: isLive(snapshot) && state !== "paused" && mustPause(agent),
    ...(isWorking(state) ? measureSilence(snapshot, agent) : { quiet: false, idleMs: 0 }),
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
