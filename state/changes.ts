import { type ChangedFile, type Transition, toChangedFile, UNKEPT } from "../protocol/changes.ts";
import type { AgentState, Change, RunState, WorktreeState } from "./state.ts";
import { worktreeOf, worktreesOf } from "./tree.ts";

// Who changed what, and where. A folder is named by the agent whose worktree it is.

export const PERSONS_FOLDER = "";

export const workFolderOf = (agent: AgentState) => worktreeOf(agent)?.agent ?? PERSONS_FOLDER;

/** A worktree's branch ends in the id of its agent. */
export const targetOf = ({ into }: { into?: string }) => into?.slice(into.lastIndexOf("/") + 1) ?? PERSONS_FOLDER;

export function folderOf(change: Change): string {
  if (change.type === "files.changed") return change.worktree ?? PERSONS_FOLDER;
  return change.type === "changes.merged" ? targetOf(change) : PERSONS_FOLDER;
}

/** A merge that was stored without versions has only the names. */
export function transitionsOf({ files, versions, seq }: Change): Transition[] {
  return files.map(({ path, change }, index) => {
    const [before, after] = versions?.[index] ?? [
      change === "added" ? null : UNKEPT,
      change === "deleted" ? null : `${UNKEPT} ${seq}`,
    ];
    return { path, before, after };
  });
}

/** The agents of which one made a change. A merge is the work of the agent that was merged, and an undo is nobody's. */
export function authorsOf(change: Change): string[] {
  if (change.type === "changes.merged") return [change.agent];
  if (change.type !== "files.changed") return [];
  return change.agent === null ? [...new Set(change.candidates?.map(({ agent }) => agent))] : [change.agent];
}

/** Whether an agent is `top` or below it. With no `top`, every agent is. */
export const isAtOrBelow = (agent: string, top?: string) => top === undefined || `${agent}.`.startsWith(`${top}.`);

export const mayBeBy = (change: Change, top?: string) => authorsOf(change).some((agent) => isAtOrBelow(agent, top));

export function isCertainlyBy(change: Change, top?: string): boolean {
  if (change.type === "files.changed" && change.maybePerson) return false;
  return authorsOf(change).every((agent) => isAtOrBelow(agent, top));
}

/** What a row of changes comes to, by path. A file that is back as it was is left out. */
export function netFiles(transitions: Iterable<Transition>): ChangedFile[] {
  const net = new Map<string, Transition>();
  for (const { path, before, after } of transitions) net.set(path, { path, before, ...net.get(path), after });
  const changed = [...net.values()].filter(({ before, after }) => before !== after);
  return changed.map(toChangedFile).sort(byPath);
}

export const byPath = (a: { path: string }, b: { path: string }) => Number(a.path > b.path) - Number(a.path < b.path);

/** The merges of a worktree that have not been undone. */
export function mergesInEffect({ undone }: RunState, { merges }: WorktreeState) {
  // A merge that had nothing new gives an undo nothing to take back, and goes with the one that had brought that work.
  const isVoid = ({ seq, commit, into, files }: (typeof merges)[number]) =>
    files.length === 0 &&
    merges.some(
      (other) =>
        other.seq < seq &&
        other.commit === commit &&
        other.into === into &&
        undone
          .get(other.seq)
          ?.values()
          .some((undo) => undo > seq),
    );
  return merges.filter((merge) => !undone.has(merge.seq) && !isVoid(merge));
}

export const hasLanded = ({ landed, closed }: WorktreeState) => landed !== undefined && landed.seq > (closed?.seq ?? 0);

/** Closed worktrees with work that no merge has taken anywhere, or not all of it. */
export const unmergedWork = (run: RunState) =>
  worktreesOf(run).filter((worktree) => worktree.files?.length && !hasLanded(worktree) && !isMerged(run, worktree));

/** Those that are open, and in which something has been changed. */
export function openWork(run: RunState): WorktreeState[] {
  const changed = new Set(run.changes.map(folderOf));
  return worktreesOf(run).filter(({ files, closed, agent }) => !files && (closed || changed.has(agent)));
}

export function isMerged(run: RunState, worktree: WorktreeState): boolean {
  const { commit, seq = 0 } = worktree.closed ?? {};
  return mergesInEffect(run, worktree).some((merge) => (merge.commit === commit || merge.seq > seq) && !merge.unmarked);
}

/** What a merge of the whole run takes, in order. */
export function deliveredWork({ sharedWorktree, topLevel }: RunState): WorktreeState[] {
  const own = topLevel.flatMap(({ ended, worktree }) => (ended?.status === "succeeded" && worktree) || []);
  return sharedWorktree && sharedWorktree.files?.length !== 0 ? [sharedWorktree, ...own] : own;
}
