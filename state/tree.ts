import type { Event } from "../protocol/events.ts";
import { UsageError } from "../system/errors.ts";
import type { AgentState, RunState, WorktreeState } from "./state.ts";

export function findAgent(run: RunState, id: string): AgentState {
  const agent = run.agents.get(id);
  if (!agent) throw new UsageError(`Run ${run.id} has no agent "${id}". \`brood status ${run.id}\` lists its agents.`);
  return agent;
}

export function hasLiveDescendant(agent: AgentState): boolean {
  return agent.children.some((child) => !child.ended || hasLiveDescendant(child));
}

/** In the order of the tree. */
export const agentsOf = (run: RunState) => run.topLevel.flatMap((agent) => [agent, ...descendantsOf(agent)]);

/** Depth first, which is the order of their ids. */
export function* descendantsOf(agent: AgentState): Generator<AgentState> {
  for (const child of agent.children) {
    yield child;
    yield* descendantsOf(child);
  }
}

/** The agent and all above it, top-level agent first. */
export function lineageOf(agent: AgentState): [AgentState, ...AgentState[]] {
  return agent.parent ? [...lineageOf(agent.parent), agent] : [agent];
}

/** An agent without a worktree of its own works where its parent does. */
export function worktreeOf<Worktree>({ worktree, parent }: InWorktree<Worktree>): Worktree | undefined {
  return worktree ?? (parent && worktreeOf(parent));
}

/** So that the fold gets a worktree that it may change, and others one that they may not. */
type InWorktree<Worktree> = { readonly worktree?: Worktree; readonly parent?: InWorktree<Worktree> };

/** The agents that work in a worktree, or did. */
export function usersOf(run: RunState, worktree: WorktreeState): AgentState[] {
  const owner = run.agents.get(worktree.agent) as AgentState;
  return [owner, ...descendantsOf(owner)].filter((agent) => worktreeOf(agent) === worktree);
}

/** The branch that holds a closed worktree's work. */
export function branchOf({ files, closed, branch }: WorktreeState): string | undefined {
  if (!files?.length) return undefined;
  return closed?.spareBranch ?? (closed?.tip || !closed?.commit ? branch : undefined);
}

/** How many agents are above the one with this id. */
export const depthOf = (id: string) => id.split(".").length - 1;

/** The agent that an event is about, unless it is about the run. */
export const agentOf = (run: RunState, event: Event) =>
  "agent" in event && event.agent ? run.agents.get(event.agent) : undefined;
