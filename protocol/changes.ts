import { type Static, Type } from "typebox";
import { shownName } from "../system/text/shown-name.ts";

/** `path` is from the project folder. */
export const ChangedFile = Type.Object({ path: Type.String(), change: Type.Enum(["added", "modified", "deleted"]) });
export type ChangedFile = Static<typeof ChangedFile>;

/**
 * What is at a path: `MODE OBJECT`, with the whole mode in octal and a blob of the run's checkpoints. Null is nothing.
 * For a file whose content is not kept it is `unkept`, and then something that changes when the file does.
 */
export const Version = Type.Union([Type.String(), Type.Null()]);
export type Version = Static<typeof Version>;

export const UNKEPT = "unkept";
/** The version before, of a file that came to its path from one that is not on record. */
export const MOVED_IN = `${UNKEPT} elsewhere`;
export const isKept = (version: Version) => !version?.startsWith(UNKEPT);

/** One change of one file. */
export interface Transition {
  path: string;
  before: Version;
  after: Version;
}

export function toChangedFile({ path, before, after }: Transition): ChangedFile {
  return { path, change: before === null || before === MOVED_IN ? "added" : after === null ? "deleted" : "modified" };
}

/** As an event holds them: the public list, and beside it each file's two versions. */
export function toEventFields(transitions: Transition[]) {
  return {
    files: transitions.map(toChangedFile),
    versions: transitions.map(({ before, after }): [Version, Version] => [before, after]),
  };
}

export interface DiffRequest {
  /** It and its descendants, wherever they worked. Without one: the whole run, in the person's folder. */
  agent?: string;
  /** For an imported run, whose whole work is otherwise meant: only what has been merged. */
  inPersonsFiles?: boolean;
  /** In place of those: what agents changed, and an undo has taken back. */
  undone?: boolean;
  /** Leaves each `patch` empty. */
  statOnly?: boolean;
}

export interface FileDiff extends ChangedFile {
  /** Lines. Null for a binary file, and for one whose content is not on record. */
  added: number | null;
  removed: number | null;
  /** Bytes, since a file's text need not be UTF-8. Empty when its content is not on record. */
  patch: Uint8Array;
}

/** What a model gets in place of the patch of a file that it may not read. */
export const guardedPatch = (path: string) => `[A rule guards ${shownName(path)}.]\n`;

export interface Diff {
  /** By path. Their patches, one after another, are what `git apply` takes. */
  files: FileDiff[];
  /** Sentences on what the patch lacks, and on changes whose author is not known. */
  notes: string[];
}

export const MergeRequest = Type.Object({
  /** Default: every top-level agent that has succeeded. */
  agent: Type.Optional(Type.String({ maxLength: 1000 })),
  markers: Type.Optional(Type.Boolean()),
});
export type MergeRequest = Static<typeof MergeRequest>;

export interface UndoRequest {
  agent?: string;
  /** A `seq`. */
  after?: number;
  redo?: boolean;
  /** Also the changes that may be someone else's. */
  uncertain?: boolean;
  /** Files that stay as they are, by their paths from the project. */
  leave?: string[];
  /** A redo puts back only what the latest undo took. */
  latest?: boolean;
}

/** What a merge, an undo or a redo did to the files. */
export interface Applied {
  files: ChangedFile[];
  /** The same for a reader, with all that was left out. Its first line is a summary. */
  message: string;
}

/** The work of one run. `merge` and `undo` change all of the files or none: a refusal is a `UsageError` that says why. */
export interface ChangeControls {
  diff(request?: DiffRequest): Promise<Diff>;
  merge(request?: MergeRequest): Promise<Applied>;
  undo(request?: UndoRequest): Promise<Applied>;
}
