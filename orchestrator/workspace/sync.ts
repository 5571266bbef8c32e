import type { EventOf } from "../../protocol/events.ts";
import type { WorktreeState } from "../../state/state.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { setOwnRef, tipOf, workAt, workRefOf } from "./branch.ts";
import type { Workplace } from "./checkout.ts";
import type { Git } from "./git.ts";
import { markConflicts, stillMarked } from "./markers.ts";
import { baseOf, lastMergeOf, mergeResolved } from "./merge-base.ts";
import { takeSnapshot } from "./snapshot.ts";
import { commitOn, overlay, pathsBetween } from "./trees.ts";

/** Of the two sides of a conflict that a sync has marked, and a pattern for either. */
const LABELS: [string, string] = ["the parent's files", "the agent's work"];
export const SYNC_LABEL = `(${LABELS.join("|")})`;

export interface SyncRequest {
  worktree: WorktreeState;
  /** Where the worktree was made from. */
  from: Workplace;
  /** The call that asks for it, which takes effect once however often it is replayed. */
  toolCallId?: string;
}

/** Puts a closed worktree's work on top of its parent's files as they are now, as one commit. No working file changes. */
export async function syncWorktree(
  anywhere: Git,
  writer: RunWriter,
  { worktree, from, toolCallId }: SyncRequest,
): Promise<EventOf<"worktree.synced">> {
  if (toolCallId && worktree.synced?.toolCallId === toolCallId) return worktree.synced;
  const { agent } = worktree;
  const git = anywhere.inRepository(worktree.repository);
  const into = from.worktree?.branch;
  const { base: ours, hasUncommitted } = (await takeSnapshot(anywhere, from)).planFor(writer, agent);
  const tip = await tipOf(git, worktree);
  const work = await workAt(git, worktree, tip);
  const base = await baseOf(git, worktree, lastMergeOf(writer.state, worktree, into));
  const theirs = await overlay(git, work, base, worktree.closed?.untracked ?? []);
  const merged = await mergeResolved(git, writer.state, { worktree, commit: work, into }, { base, ours, theirs });
  // Where no marker fits, the agent's version stays: the parent's is in the commit below.
  const { tree, marked, unmarked } = await markConflicts(git, merged, { fallback: theirs, labels: LABELS });
  const commit = await commitOn(git, ours, tree, `The work of agent ${agent}, on its parent's newer files`);
  await setOwnRef(git, worktree, workRefOf(worktree), commit);
  const files = await pathsBetween(git, ours, commit);
  const unresolved = [...new Set([...marked, ...(worktree.synced?.marked ?? [])])];
  const facts = { base: ours, hasUncommitted, commit, tip, files, unmarked };
  writer.record({
    type: "worktree.synced",
    agent,
    toolCallId,
    ...facts,
    marked: await stillMarked(git, tree, unresolved, SYNC_LABEL),
  });
  return worktree.synced as EventOf<"worktree.synced">;
}
