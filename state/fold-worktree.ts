import type { Event, Worktree } from "../protocol/events.ts";
import type { MutableAgentState, MutableRunState } from "./state.ts";
import { worktreeOf } from "./tree.ts";

/** An agent's worktree, and the merges of its work. */
export function applyToWorktree(run: MutableRunState, agent: MutableAgentState, event: Event): void {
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
      worktree.files = event.files;
      worktree.closed = event;
      if (event.divergence) worktree.divergences.push({ seq: event.seq, ...event.divergence });
      break;
    case "worktree.merged":
      worktree?.merges.push({ ...event, files: event.files.map((path) => ({ path, change: "modified" })) });
      break;
    case "changes.applying":
      run.applying.set(event.folder, event);
      break;
    case "changes.merged":
      worktree?.merges.push(event);
      if (event.folder && run.applying.delete(event.folder)) run.spentStaging.push(event.folder);
      break;
    case "changes.abandoned":
      if (run.applying.delete(event.folder) && !event.keepsFolder) run.spentStaging.push(event.folder);
      break;
  }
}

export function giveWorktree(agent: MutableAgentState, worktree: Worktree): void {
  agent.worktree = { ...worktree, agent: agent.id, divergences: [], merges: [] };
}
