import type { EventOf } from "../protocol/events.ts";
import { folderOf, PERSONS_FOLDER } from "./changes.ts";
import { newWorktree, rebase } from "./fold-worktree.ts";
import type { Change, MutableRunState, MutableWorktreeState } from "./state.ts";
import { SHARED_WORKTREE, worktreeNamed, worktreesOf } from "./tree.ts";

/**
 * The run is now in another checkout. Nothing that the earlier events say of a machine holds here: every path that
 * Brood acts on is replaced, no process is known, and what runs code waits for the person.
 */
export function applyImport(run: MutableRunState, event: EventOf<"run.imported">): void {
  const { project, cwd, root } = event;
  const isFirst = !run.isolation;
  const { config, sent, settings, verify, ...flags } = run.started.flags;
  const untrusted = { ...run.untrusted, ...(settings && { settings }), ...(verify && { verify }) };
  run.untrusted = { ...untrusted, config: event.config };
  run.started = { ...run.started, project, cwd, root, flags, keyVariables: undefined };
  run.isolation = { seq: event.seq, root, output: event.output };
  run.pool = run.checkout = undefined;
  run.checkouts.clear();
  run.mark = event.mark;
  run.ended &&= { ...run.ended, branch: undefined };
  if (run.plan.kind === "workflow") run.plan = { ...run.plan, file: event.workflow ?? "" };
  run.processes = [];
  run.keeper = undefined;
  run.liftedRules.clear();
  run.spentStaging = [];
  run.applying.clear();
  run.folders.clear();
  for (const agent of run.agents.values()) {
    agent.hasMoved = agent.model !== undefined;
    // Another runtime's session stayed behind, so it is given the conversation as text.
    agent.session = undefined;
    for (const key of agent.answers.keys()) if (key.startsWith("approval ")) agent.answers.delete(key);
  }
  for (const { agent: id, worktree: place, ...saved } of event.worktrees) {
    if (id === SHARED_WORKTREE) run.sharedWorktree ??= newWorktree(id, place, place.base);
    const worktree = worktreeNamed(run, id);
    if (!worktree) continue;
    const { base, work: commit, files, untracked, privateFiles } = saved;
    Object.assign(worktree, place, { saved: { ...saved, seq: event.seq }, needsRebuild: true, isPooled: false });
    rebase(worktree, { ...event, base, commit, files, untracked, privateFiles, hasMore: true });
  }
  for (const agent of run.topLevel) agent.sharedWorktree = run.sharedWorktree;
  leavePersonsFolder(run, isFirst ? run.sharedWorktree : undefined);
}

/** What was done in the person's folder there is in `shared` here. Without one it came from worktrees, and is still there. */
function leavePersonsFolder(run: MutableRunState, shared: MutableWorktreeState | undefined): void {
  const moved = (change: Change): Change[] => {
    if (run.undone.has(change.seq)) return [];
    if (folderOf(change) !== PERSONS_FOLDER) return [change];
    if (shared && change.type === "files.changed") return [{ ...change, worktree: shared.agent }];
    return shared && change.type === "changes.merged" ? [{ ...change, into: shared.branch }] : [];
  };
  run.changes = run.changes.flatMap(moved);
  run.unrecorded = run.unrecorded.map((gap) => ({ ...gap, worktree: gap.worktree ?? shared?.agent }));
  run.undone.clear();
  const kept = new Set(run.changes.map(({ seq }) => seq));
  for (const worktree of worktreesOf(run)) {
    const merges = worktree.merges.filter(({ seq }) => kept.has(seq));
    worktree.merges = merges.map((merge) => ({ ...merge, into: merge.into ?? shared?.branch }));
  }
}
