import { type Static, Type } from "typebox";
import { ChangedFile, Version } from "./changes.ts";
import { agent, Count, event, Flag, Nullable, Optional, Text, Texts } from "./event-fields.ts";

// The events about files. As in `events.ts`: add optional fields and new types only.

const files = Type.Array(ChangedFile);
/** For each of `files`: before and after. */
const versions = Type.Array(Type.Tuple([Version, Version]));
const by = Type.Enum(["agent", "person"]);
/** The folder is the worktree of this agent, and without one the person's own. */
const worktree = Optional(agent);

/** A folder's files: a tree, and a blob with what a tree cannot hold. */
const Checkpoint = Type.Object({ tree: Text(), extras: Text() });
export type Checkpoint = Static<typeof Checkpoint>;

/** A call, or with `background` the processes that it has left running, or that have outlived its supervisor. */
const Author = Type.Object({ agent, toolCallId: Text(), background: Optional(Flag()) });
export type Author = Static<typeof Author>;

export const RecordingEvent = Type.Union([
  /** Without a `checkpoint` the attempt failed, and the folder has none. */
  event("checkpoint.taken", { agent, worktree, checkpoint: Optional(Checkpoint) }),
  /** Until it is closed, changes count as this author's: to `file`, and with `wholeFolder` to any other. */
  event("recording.opened", {
    ...Author.properties,
    worktree,
    wholeFolder: Flag(),
    file: Optional(Type.Object({ path: Text(), version: Version })),
    /** For a call that did not wait for a checkpoint: the earliest that it can have begun, in epoch milliseconds. */
    since: Optional(Count()),
    /** It was reported only at its end, and so may have begun before that. */
    isLate: Optional(Flag()),
  }),
  event("recording.closed", { agent, toolCallId: Text(), worktree }),
  /** `agent` and `toolCallId` are null where they are not known. The author is then among `candidates`, or `maybePerson`. */
  event("files.changed", {
    agent: Nullable(agent),
    toolCallId: Nullable(Text()),
    files,
    versions,
    worktree,
    candidates: Optional(Type.Array(Author)),
    maybePerson: Optional(Flag()),
  }),
  /** A call of this agent may have changed files that no event names. */
  event("files.unrecorded", { agent, worktree, reason: Text() }),
]);

/** One rename in a set of changes. `before` and `after` are fingerprints of what is at the path, if anything is. */
const ApplyStep = Type.Object({ path: Text(), before: Optional(Text()), after: Optional(Text()) });
export type ApplyStep = Static<typeof ApplyStep>;

const merge = {
  /** Whose worktree it was. */
  agent,
  files,
  versions: Optional(versions),
  by,
  /** How far the work has been applied to the files of the worktree with the branch `into`, or else of the person. */
  commit: Text(),
  into: Optional(Text()),
  toolCallId: Optional(Text()),
  /** Old files of which a filter kept part from git, and where their copies are. */
  copied: Optional(Type.Object({ folder: Text(), paths: Texts })),
  /** Changes that working files cannot take, such as a submodule's commit. */
  skipped: Optional(Texts),
  /** Files in conflict: those that got markers, and those that cannot hold any and stay as they were. */
  marked: Optional(Texts),
  unmarked: Optional(Texts),
};

/** `of` is the `seq` of each event whose changes it takes back or puts back, in all files but those of `except`. */
const undo = { agent: Optional(agent), files, versions, by, of: Type.Array(Count()), except: Optional(Texts) };

const Outcome = Type.Union([
  Type.Object({ type: Type.Literal("changes.merged"), ...merge }),
  Type.Object({ type: Type.Literal("changes.undone"), ...undo }),
  Type.Object({ type: Type.Literal("changes.redone"), ...undo }),
]);

/** These may follow `run.ended`. An intent and its end share a `folder`, in which the changes are staged. */
export const ChangesEvent = Type.Union([
  event("changes.applying", {
    agent: Optional(agent),
    root: Text(),
    cwd: Optional(Text()),
    folder: Text(),
    steps: Type.Array(ApplyStep),
    /** What to record once the steps are taken. A merge of several agents has one for each. */
    outcome: Outcome,
    laterOutcomes: Optional(Type.Array(Outcome)),
  }),
  event("changes.merged", { ...merge, folder: Optional(Text()) }),
  event("changes.undone", { ...undo, folder: Optional(Text()) }),
  event("changes.redone", { ...undo, folder: Optional(Text()) }),
  /** The work in `commit`, of this agent's worktree, is on the person's `branch` as the commit `landed`. */
  event("changes.landed", { agent, branch: Text(), commit: Text(), landed: Text() }),
  /** `keepsFolder` says that the folder has an old file which could not be put back. */
  event("changes.abandoned", { agent: Optional(agent), folder: Text(), message: Text(), keepsFolder: Flag() }),
]);
