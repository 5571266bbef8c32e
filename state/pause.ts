import { displayStateOf, mustPause } from "./display-state.ts";
import type { AgentState, RunState } from "./state.ts";
import { agentsOf } from "./tree.ts";

/** What a person holds back in a run. */
export interface Pause {
  /** The topmost of the paused agents. */
  agents: string[];
  /** Whether no other agent can get anywhere either. */
  isWhole: boolean;
}

export function pauseOf(run: RunState): Pause | undefined {
  if (run.aborting) return undefined;
  const live = agentsOf(run).filter(({ pendingOutcome, ended }) => !pendingOutcome && !ended);
  const agents = live.filter((agent) => mustPause(agent) && !agent.parent?.isPaused).map(({ id }) => id);
  if (agents.length === 0 && !(run.isPaused && live.length === 0)) return undefined;
  const isStuck = (agent: AgentState) => mustPause(agent) || displayStateOf(run, agent, true) === "waiting";
  // A batch or a workflow may yet start other agents.
  return { agents, isWhole: (run.isPaused || run.plan.kind === "task") && live.every(isStuck) };
}
