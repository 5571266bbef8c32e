import type { EventOf } from "../protocol/events.ts";
import type { Place } from "../protocol/worktree-events.ts";
import { folderOf, PERSONS_FOLDER } from "./changes.ts";
import { newWorktree } from "./fold-worktree.ts";
import type { Change, MutableRunState } from "./state.ts";
import { SHARED_WORKTREE, worktreeNamed, worktreesOf } from "./tree.ts";

/**
 * A pool's run has a new holder. Every path is replaced and no process is known, but its commits, its checkpoints and
 * all that a person has allowed still hold.
 */
export function applyMove(run: MutableRunState, event: EventOf<"run.moved">): void {
  const { project, cwd, root, pool } = event;
  // These two name files of the last machine's, and the hosts are those of its providers.
  const { config, sent, ...flags } = run.started.flags;
  if (run.plan.kind === "workflow") {
    const [{ file }, old] = [run.plan, `${run.started.root}/`];
    run.plan = {
      ...run.plan,
      file: event.workflow ?? (file.startsWith(old) ? `${root}/${file.slice(old.length)}` : file),
    };
  }
  const oldFolders = [run.started.root, run.pool?.worktrees, run.pool?.output].flatMap((folder) =>
    folder ? JSON.stringify(folder).slice(1, -1) : [],
  );
  run.started = { ...run.started, project, cwd, root, flags, hosts: undefined };
  run.processes = [];
  run.keeper = undefined;
  for (const agent of run.agents.values()) {
    agent.hasMoved = agent.model !== undefined;
    agent.session = undefined;
    for (const call of agent.calls.values())
      call.namesOldPlace ||= oldFolders.some((folder) => JSON.stringify(call.args).includes(folder));
    // What the check changed may be in no checkpoint.
    if (agent.answer?.verified?.passed && !agent.pendingOutcome) agent.answer.verified = undefined;
  }
  for (const { recordings } of run.folders.values()) recordings.clear();
  run.folders.delete(PERSONS_FOLDER);
  changeCheckout(run, pool.checkout);
  enterPlace(run, pool);
}

/** `run.started` has the place's folders already. */
export function enterPlace(run: MutableRunState, place: Place): void {
  const { cwd, root = cwd } = run.started;
  const { start, mark, output, repository } = place;
  const placeOf = (agent: string) => {
    const path = `${place.worktrees}/${agent}`;
    return { repository, path, cwd: path + cwd.slice(root.length) };
  };
  run.pool = place;
  run.mark = mark;
  run.isolation = { seq: run.seq, root, output };
  if (place.isShared && !run.sharedWorktree) {
    const { base, head } = start;
    const branch = `brood-${run.id}/${SHARED_WORKTREE}`;
    const worktree = { ...placeOf(SHARED_WORKTREE), branch, base, hasUncommitted: base !== head || undefined };
    run.sharedWorktree = newWorktree(SHARED_WORKTREE, worktree, base);
    for (const agent of run.topLevel) agent.sharedWorktree = run.sharedWorktree;
  }
  for (const worktree of worktreesOf(run))
    Object.assign(worktree, placeOf(worktree.agent), { isPooled: true, setup: undefined });
}

/**
 * Only one checkout's merges and undos are in effect: those of the last that the run was in. One that was cut short can
 * be finished only there. On a machine its staging is gone, and so are the files that it had changed.
 */
function changeCheckout(run: MutableRunState, checkout: string | undefined): void {
  const recordOf = (name: string) => {
    const record = run.checkouts.get(name) ?? { changes: [], undone: new Map(), applying: new Map() };
    run.checkouts.set(name, record);
    return record;
  };
  const left = run.pool?.checkout;
  if (left) recordOf(left).applying = run.applying;
  run.applying = checkout ? recordOf(checkout).applying : new Map();
  run.spentStaging = [];
  if (!checkout || checkout === run.checkout) return;

  const isPersons = (change: Change) => folderOf(change) === PERSONS_FOLDER;
  if (run.checkout)
    Object.assign(recordOf(run.checkout), { changes: run.changes.filter(isPersons), undone: run.undone });
  const { changes, undone } = recordOf(checkout);
  run.checkout = checkout;
  run.undone = undone;
  run.changes = [...run.changes.filter((change) => !isPersons(change)), ...changes].sort(bySeq);
  for (const worktree of worktreesOf(run)) worktree.merges = worktree.merges.filter(({ into }) => into);
  for (const change of changes) {
    if (change.type !== "changes.merged" || change.seq < (run.agents.get(change.agent)?.startedOverSeq ?? 0)) continue;
    const worktree = worktreeNamed(run, change.agent);
    if (worktree) worktree.merges = [...worktree.merges, change].sort(bySeq);
  }
}

const bySeq = (a: { seq: number }, b: { seq: number }) => a.seq - b.seq;
