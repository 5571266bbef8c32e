import { isWait } from "../protocol/delegation.ts";
import type { EventOf } from "../protocol/events.ts";
import { steadyNow } from "../system/clock.ts";
import type { AgentState, RunState } from "./state.ts";
import { descendantsOf, hasLiveDescendant } from "./tree.ts";

/** The one word for what an agent is doing, which is its `state` in every view. */
export type DisplayState =
  | "queued"
  | "model"
  | "tool"
  | "waiting"
  | "backoff"
  | "blocked"
  | "paused"
  | "suspended"
  | EventOf<"agent.ended">["status"];

export function displayStateOf(run: RunState, agent: AgentState, supervised: boolean, now = steadyNow()): DisplayState {
  if (agent.ended) return agent.ended.status;
  if (run.ended || !supervised) return "suspended";
  if (!agent.attempt) return mustPause(agent) ? "paused" : "queued";
  if (pendingInputsOf(run, agent).length > 0) return "blocked";
  if (agent.modelRequest) return "model";
  if (agent.calls.size > 0 ? !agent.calls.values().every(isWait) : agent.tools.size > 0) return "tool";
  if (mustPause(agent)) return "paused";
  if (agent.calls.size > 0) return "waiting";
  if (agent.answer && hasLiveDescendant(agent)) return "waiting";
  if (backoffUntil(run, agent) > now) return "backoff";
  return agent.hasWaited ? "queued" : "model";
}

/** Whether a person keeps it from its next model request. */
export const mustPause = ({ isPaused, isHeld, pendingOutcome }: AgentState) =>
  !pendingOutcome && (isPaused || isHeld === true);

/** When an agent may ask its model again: after its own delay, and any pause that the server asked of everyone. */
export function backoffUntil(run: RunState, agent: AgentState, model = nextModelOf(agent)): number {
  return Math.max(agent.retryAt ?? 0, (model && run.rateLimitedUntil.get(model)) || 0);
}

/** Its attempt names one only until a request has shown which it really asks. */
function nextModelOf({ fallbackModel, chosenModel, model, attempt }: AgentState): string | undefined {
  return fallbackModel ?? chosenModel ?? model ?? attempt?.model;
}

export function pendingInputsOf(run: RunState, agent: AgentState): EventOf<"request.opened">[] {
  return [...run.pendingInputs.values()].filter((request) => request.agent === agent.id);
}

/** Whether a person is what holds an agent up, by a pause or a request, or holds up one that it waits for. */
export function waitsForPerson(run: RunState, agent: AgentState): boolean {
  const state = displayStateOf(run, agent, true);
  if (state !== "waiting") return state === "paused" || state === "blocked";
  return descendantsOf(agent).some((below) => ["paused", "blocked"].includes(displayStateOf(run, below, true)));
}

/** Whether its latest reply is an answer, with nothing left hanging. */
export const isFinished = ({ answer }: AgentState) => answer !== undefined && !answer.cutOff && !answer.callAsText;

export const hasTurnsToCompact = ({ compactable, context }: AgentState) => compactable || context.tokens > 0;

/** Whether its outcome is decided, and it is still being put away. */
export const isEnding = ({ pendingOutcome, ended }: AgentState) => pendingOutcome !== undefined && !ended;
