import type { Event, EventOf, Worktree } from "../protocol/events.ts";
import type { MutableAgentState, MutableWorktreeState } from "./state.ts";
import { worktreeOf } from "./tree.ts";

/** An agent's worktree, and the merges of its work. */
export function applyToWorktree(agent: MutableAgentState, event: Event): void {
  const worktree = worktreeOf(agent);
  switch (event.type) {
    case "worktree.planned":
      giveWorktree(agent, event.worktree);
      break;
    case "agent.continued":
      if (worktree && (worktree.files || worktree.setup?.passed === false)) worktree.setup = worktree.files = undefined;
      break;
    case "worktree.closed":
      if (!worktree) break;
      worktree.isReworked = worktree.closed !== undefined;
      worktree.files = event.files;
      worktree.closed = event;
      if (event.divergence) worktree.divergences.push({ seq: event.seq, ...event.divergence });
      break;
    case "worktree.synced":
      if (worktree) sync(agent, worktree, event);
      break;
    case "worktree.merged":
      worktree?.merges.push({ ...event, files: event.files.map((path) => ({ path, change: "modified" })) });
      break;
    case "changes.merged":
      worktree?.merges.push(event);
      break;
    case "changes.landed":
      if (worktree) worktree.landed = event;
      break;
  }
}

export function giveWorktree(agent: MutableAgentState, worktree: Worktree): void {
  const personsBase = personsBaseOf(agent, worktree.base);
  agent.worktree = { ...worktree, agent: agent.id, personsBase, divergences: [], merges: [] };
}

/** From here on it is as if the agent had started from the new base, and ended with the new commit. */
function sync(agent: MutableAgentState, worktree: MutableWorktreeState, event: EventOf<"worktree.synced">): void {
  const { seq, base, hasUncommitted, commit, tip, files } = event;
  const closed = worktree.closed && { ...worktree.closed, seq, commit, tip, files, hasMore: true, untracked: [] };
  const personsBase = personsBaseOf(agent, base);
  Object.assign(worktree, { base, hasUncommitted, personsBase, files, closed, divergences: [], synced: event });
}

const personsBaseOf = ({ parent }: MutableAgentState, base: string) =>
  (parent && worktreeOf(parent)?.personsBase) ?? base;
