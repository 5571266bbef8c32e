import { type Static, Type } from "typebox";
import { agent, event, Flag, Optional, Text, Texts } from "./event-fields.ts";

// The events about worktrees. As in `events.ts`: add optional fields and new types only.

/** Where an isolated agent works. `base` is the commit that holds its parent's files as they were. */
export const Worktree = Type.Object({
  repository: Text(),
  path: Text(),
  cwd: Text(),
  branch: Text(),
  base: Text(),
  /** Whether that commit has files which the person has not committed. */
  hasUncommitted: Optional(Flag()),
});
export type Worktree = Static<typeof Worktree>;

/** A worktree's files as two trees among the run's checkpoints: what its agent started from, and what it made of that. */
export const SavedWork = Type.Object({
  agent,
  /** The person's commit below it, which another checkout may lack. */
  head: Optional(Text()),
  base: Text(),
  work: Text(),
  files: Texts,
  /** As in `worktree.closed`. */
  untracked: Optional(Texts),
  privateFiles: Optional(Texts),
});
export type SavedWork = Static<typeof SavedWork>;

/** The files that a pool's run was sent with. */
export const Start = Type.Object({
  /** The sender's last commit, and the one that has their uncommitted files too. They may be the same. */
  head: Text(),
  base: Text(),
  /** It had no commit, so those two are one that Brood has made. */
  isUncommitted: Optional(Flag()),
  /** The oldest commits. In a shallow history they have parents which the pool lacks. */
  oldest: Texts,
  isShallow: Optional(Flag()),
  /** A digest of the URL of its `origin`, and its top folder on the sender's machine. */
  origin: Optional(Text()),
  folder: Text(),
});
export type Start = Static<typeof Start>;

/** Where a pool's run is for now: on a machine, or with a person who holds it. */
export const Place = Type.Object({
  start: Start,
  /** What its processes carry, in place of its id. It also tells this place from any other with the same paths. */
  mark: Text(),
  /** The folders of its long outputs, of its git objects and of its worktrees. */
  output: Text(),
  repository: Text(),
  worktrees: Text(),
  /** From now on it has a shared worktree. */
  isShared: Optional(Flag()),
  /** Names the person's checkout, if it is in one. Each has its own merges and undos. */
  checkout: Optional(Text()),
});
export type Place = Static<typeof Place>;

export const WorktreeEvent = Type.Union([
  event("worktree.planned", { agent, worktree: Worktree }),
  event("worktree.closed", {
    agent,
    /** What the work changes. */
    files: Texts,
    /** The work, on top of the worktree's base. Without it, the branch is that. */
    commit: Optional(Text()),
    /** Where its branch was left, if one was. `hasMore` says that the work has changes which the branch lacks. */
    tip: Optional(Text()),
    hasMore: Optional(Flag()),
    /** Has the work in place of its own branch, which was checked out somewhere. */
    spareBranch: Optional(Text()),
    /** Files that the work removes from git, but that were still in its folder. */
    untracked: Optional(Texts),
    /** Files that the agent changed from their versions in the commit `from`, and not from those that it was given. */
    divergence: Optional(Type.Object({ from: Text(), paths: Texts })),
    /** New files that only their owner could read. */
    privateFiles: Optional(Texts),
    /** Sentences on the work that no merge brings or no branch holds, and where it lies. */
    notes: Optional(Texts),
    /** Its folder stayed on another machine, and this is what the checkpoints had of it. */
    isRecovered: Optional(Flag()),
  }),
  /** In a pool: its files as trees, when `worktreeSetup` begins, and again when that has ended. */
  event("worktree.prepared", { agent, before: Text(), after: Optional(Text()) }),
  /** Its work now lies on `base`, a new snapshot of its parent's files. `tip` is where its branch stands meanwhile. */
  event("worktree.synced", {
    agent,
    toolCallId: Optional(Text()),
    base: Text(),
    hasUncommitted: Optional(Flag()),
    commit: Text(),
    tip: Optional(Text()),
    files: Texts,
    /** Files in conflict: those that got markers, and those that cannot hold any and stay as the agent had them. */
    marked: Texts,
    unmarked: Texts,
  }),
  /** Its commits were lost or never here, and have been made anew. The fields are as in the two events above. */
  event("worktree.rebuilt", {
    agent,
    base: Text(),
    hasUncommitted: Optional(Flag()),
    commit: Text(),
    tip: Optional(Text()),
    hasMore: Optional(Flag()),
    files: Texts,
    untracked: Optional(Texts),
    privateFiles: Optional(Texts),
  }),
  /** Stored runs have this where `changes.merged` is written now. */
  event("worktree.merged", { agent, toolCallId: Text(), into: Optional(Text()), commit: Text(), files: Texts }),
]);
