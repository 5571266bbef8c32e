import type { Event, EventOf } from "../protocol/events.ts";
import type { Worktree } from "../protocol/worktree-events.ts";
import { folderOf, isAtOrBelow, PERSONS_FOLDER } from "./changes.ts";
import type { MutableAgentState, MutableRunState, MutableWorktreeState } from "./state.ts";
import { branchOf, topLevelSource, usersOf, worktreeNamed, worktreeOf, worktreesOf } from "./tree.ts";

/** The worktree that an event's agent works in, and the merges of its work. */
export function applyToWorktree(run: MutableRunState, event: Event): void {
  if (!("agent" in event) || !event.agent) return;
  const agent = run.agents.get(event.agent);
  const worktree = agent ? worktreeOf(agent) : worktreeNamed(run, event.agent);
  switch (event.type) {
    case "worktree.planned":
      if (agent) giveWorktree(run, agent, event.worktree);
      break;
    case "agent.continued":
      if (worktree && (worktree.files || worktree.setup?.passed === false)) reopen(worktree);
      break;
    case "worktree.rebuilt":
      if (!worktree) break;
      worktree.needsRebuild = false;
      rebase(worktree, event);
      run.folders.delete(worktree.agent);
      if (agent?.ended) agent.ended = { ...agent.ended, branch: branchOf(worktree) };
      break;
    case "worktree.closed":
      if (!worktree) break;
      worktree.isReworked = worktree.closed !== undefined;
      worktree.files = event.files;
      worktree.closed = event;
      worktree.prepared = undefined;
      if (event.divergence) worktree.divergences.push({ seq: event.seq, ...event.divergence });
      break;
    case "worktree.prepared":
      if (worktree) worktree.prepared = event;
      break;
    case "worktree.synced":
      if (worktree) sync(worktree, event, (agent && sourceOf(run, agent)?.personsBase) ?? event.base);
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

export function giveWorktree(run: MutableRunState, agent: MutableAgentState, worktree: Worktree): void {
  agent.worktree = newWorktree(agent.id, worktree, sourceOf(run, agent)?.personsBase ?? worktree.base);
  if (run.pool) agent.worktree.isPooled = true;
}

export function newWorktree(agent: string, worktree: Worktree, personsBase: string): MutableWorktreeState {
  return { ...worktree, agent, personsBase, divergences: [], merges: [] };
}

/** An import, a move and a rebuild leave a worktree closed, also one in which agents are still at work. */
export function reopenWorktreesInUse(run: MutableRunState, worktrees = worktreesOf(run)): void {
  for (const worktree of worktrees) {
    const isInUse = () =>
      worktree === run.sharedWorktree || usersOf(run, worktree).some((user) => !user.pendingOutcome);
    const wasLeftClosed = worktree.synced || worktree.closed?.isRecovered || worktree === run.sharedWorktree;
    if (worktree.files && wasLeftClosed && !worktree.needsRebuild && isInUse()) reopen(worktree);
  }
}

function reopen(worktree: MutableWorktreeState): void {
  worktree.setup = worktree.files = undefined;
}

/** For an agent that starts over: what it and those below it did in worktrees is no longer their work. */
export function dropWorktrees(run: MutableRunState, top: MutableAgentState): void {
  const drop = (agent: MutableAgentState) => {
    agent.worktree = undefined;
    run.folders.delete(agent.id);
    agent.children.forEach(drop);
  };
  drop(top);
  run.changes = run.changes.filter((change) => !isAtOrBelow(folderOf(change), top.id));
  run.unrecorded = run.unrecorded.filter(({ worktree = PERSONS_FOLDER }) => !isAtOrBelow(worktree, top.id));
}

/** From here on it is as if the agent had started from the new base, and ended with the new commit. */
function sync(worktree: MutableWorktreeState, event: EventOf<"worktree.synced">, personsBase: string): void {
  const { seq, base, hasUncommitted, commit, tip, files } = event;
  const closed = worktree.closed && { ...worktree.closed, seq, commit, tip, files, hasMore: true, untracked: [] };
  Object.assign(worktree, { base, hasUncommitted, personsBase, files, closed, divergences: [], synced: event });
}

/** As a sync and a closing in one, on a base that descends from no other worktree's. */
export function rebase(worktree: MutableWorktreeState, rebuilt: Omit<EventOf<"worktree.rebuilt">, "type" | "agent">) {
  const { seq, time, run, base, hasUncommitted, commit, tip, files, hasMore, untracked, privateFiles } = rebuilt;
  const { marked = [], unmarked = [] } = worktree.synced ?? {};
  const common = { seq, time, run, agent: worktree.agent, commit, tip, files };
  sync(worktree, { type: "worktree.synced", ...common, base, hasUncommitted, marked, unmarked }, base);
  // The time of its closing tells its work from any other, in every checkout.
  const { notes, time: closedAt = time } = worktree.closed ?? {};
  worktree.closed = { type: "worktree.closed", ...common, time: closedAt, hasMore, untracked, privateFiles, notes };
}

const sourceOf = (run: MutableRunState, { parent }: MutableAgentState) =>
  parent ? worktreeOf(parent) : topLevelSource(run);
