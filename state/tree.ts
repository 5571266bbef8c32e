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

/** These agents and all below them. Depth first, which is the order of their ids. */
function withDescendants(agents: readonly AgentState[], all: AgentState[] = []): AgentState[] {
  for (const agent of agents) {
    all.push(agent);
    withDescendants(agent.children, all);
  }
  return all;
}

export const agentsOf = (run: RunState) => withDescendants(run.topLevel);
export const descendantsOf = (agent: AgentState) => withDescendants(agent.children);

/** Whether it was made for an earlier try of a task, which has since started over. */
export const isDiscarded = (agent: AgentState) =>
  agent.createdSeq < (lineageOf(agent)[0].startedOverSeq ?? 0) && !!agent.parent;

export const failedChildrenOf = (run: RunState) =>
  agentsOf(run).filter((agent) => agent.parent && agent.ended?.status === "failed" && !isDiscarded(agent));

/** The agent and all above it, top-level agent first. */
export function lineageOf(agent: AgentState): [AgentState, ...AgentState[]] {
  return agent.parent ? [...lineageOf(agent.parent), agent] : [agent];
}

/** What the worktree of an isolated run, which belongs to no agent, has in place of an agent's id. */
export const SHARED_WORKTREE = "0";

/** For a sentence, and for the start of one. */
export const ownerOf = (id: string) => (id === SHARED_WORKTREE ? "the run" : `agent ${id}`);
export const subjectOf = (id: string) => (id === SHARED_WORKTREE ? "The run" : `Agent ${id}`);

/** An agent without a worktree of its own works where its parent does. */
export function worktreeOf<Worktree>({ worktree, parent, sharedWorktree }: InWorktree<Worktree>): Worktree | undefined {
  return worktree ?? (parent ? worktreeOf(parent) : sharedWorktree);
}

/** The worktree from which those of top-level agents start, if not from the person's folder. Only steps build on each other. */
export const topLevelSource = <Worktree>({ plan, sharedWorktree }: WithWorktrees<Worktree> & Pick<RunState, "plan">) =>
  plan.kind === "workflow" ? sharedWorktree : undefined;

export function worktreesOf<Worktree>({ sharedWorktree, agents }: WithWorktrees<Worktree>): Worktree[] {
  return [sharedWorktree, ...agents.values().map(({ worktree }) => worktree)].filter((each) => each !== undefined);
}

export function worktreeNamed<Worktree>(run: WithWorktrees<Worktree>, id: string): Worktree | undefined {
  return id === SHARED_WORKTREE ? run.sharedWorktree : run.agents.get(id)?.worktree;
}

/** So that the fold gets a worktree that it may change, and others one that they may not. */
type InWorktree<Worktree> = Readonly<{ worktree?: Worktree; sharedWorktree?: Worktree; parent?: InWorktree<Worktree> }>;
type WithWorktrees<Worktree> = Readonly<{
  sharedWorktree?: Worktree;
  agents: ReadonlyMap<string, InWorktree<Worktree>>;
}>;

/** The agents that work in a worktree, or did. */
export function usersOf(run: RunState, worktree: WorktreeState): AgentState[] {
  const owner = run.agents.get(worktree.agent);
  return (owner ? [owner, ...descendantsOf(owner)] : agentsOf(run)).filter((agent) => worktreeOf(agent) === worktree);
}

/** The branch of the person's repository that holds a closed worktree's work. */
export const branchOf = (worktree: WorktreeState) => (worktree.isPooled ? undefined : branchInRunOf(worktree));

/** The one that the run's agents and its workflow can use. In a pool it is only on the run's machine. */
export function branchInRunOf({ files, closed, branch }: WorktreeState): string | undefined {
  if (!files?.length) return undefined;
  return closed?.spareBranch ?? (closed?.tip || !closed?.commit ? branch : undefined);
}

/** How many agents are above the one with this id. */
export const depthOf = (id: string) => id.split(".").length - 1;

/** The agent that an event is about, unless it is about the run. */
export const agentOf = (run: RunState, event: Event) =>
  "agent" in event && event.agent ? run.agents.get(event.agent) : undefined;

/** The `maxTokens` that bind an agent, topmost first. One whose owner has ended binds nobody. */
export const budgetsOf = (agent: AgentState) =>
  lineageOf(agent).flatMap((owner) =>
    owner.maxTokens && !owner.pendingOutcome
      ? { owner, left: owner.maxTokens - owner.spentTokens, share: owner.spentTokens / owner.maxTokens }
      : [],
  );
