import { UsageError } from "../../system/errors.ts";
import { type Git, GitError, recordsIn } from "./git.ts";

// Work among git's objects alone. Nothing here touches a working file, an index of the person's or a ref.

export const ABSENT = "000000";
export const SUBMODULE = "160000";
export const EXECUTABLE = "100755";
const CONFLICT = 1;
const UNKNOWN_OPTION = 129;

export interface TreeEntry {
  mode: string;
  object: string;
}

export interface Difference {
  path: string;
  before: TreeEntry;
  after: TreeEntry;
}

/** Undefined if there is no such ref. */
export const objectOf = (git: Git, ref: string) => git.ask("rev-parse", "--verify", "--quiet", ref);

export const treeOf = (git: Git, commit: string) => git.run("rev-parse", "--verify", `${commit}^{tree}`);

export function commitTree(git: Git, tree: string, parent: string | undefined, message: string): Promise<string> {
  // The message is not an argument, where `pkill -f` would find it.
  return git.feed(`${message}\n`, "commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), `${tree}^{tree}`);
}

/** A commit of `tree` on top of `parent`, or `parent` itself when they are the same. */
export async function commitOn(git: Git, parent: string, tree: string, message: string): Promise<string> {
  return tree === (await treeOf(git, parent)) ? parent : commitTree(git, tree, parent, message);
}

export async function isAncestor(git: Git, older: string, newer: string): Promise<boolean> {
  return (await git.ask("merge-base", "--is-ancestor", older, newer)) !== undefined;
}

export async function differences(git: Git, from: string, to: string): Promise<Difference[]> {
  const records = await git.records("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", from, to);
  return records.flatMap((record, index) => {
    if (index % 2 === 1) return [];
    const [oldMode = "", mode = "", oldObject = "", object = ""] = record.slice(1).split(" ");
    return { path: records[index + 1] ?? "", before: { mode: oldMode, object: oldObject }, after: { mode, object } };
  });
}

export const pathsBetween = async (git: Git, from: string, to: string) =>
  (await differences(git, from, to)).map(({ path }) => path);

/** By path, in git's order: the lines added and removed. Both are NaN for a binary file. */
export async function countLines(git: Git, from: string, to: string, ...options: string[]) {
  const records = await git.records("diff-tree", "-r", "-z", "--no-renames", ...options, "--numstat", from, to);
  return new Map(
    records.map((record) => {
      const [added, removed, ...path] = record.split("\t");
      return [path.join("\t"), { added: Number(added), removed: Number(removed) }];
    }),
  );
}

/** Those of a tree's files, at any depth, that are wanted. */
export async function entriesOf(git: Git, tree: string, isWanted: (path: string) => boolean) {
  return (await git.records("ls-tree", "-r", "-z", tree)).flatMap((record): [string, TreeEntry][] => {
    const path = record.slice(record.indexOf("\t") + 1);
    if (!isWanted(path)) return [];
    const [mode = "", , object = ""] = record.split(/[ \t]/, 3);
    return [[path, { mode, object }]];
  });
}

/** For each path: the name of its filter, or `unspecified`. */
export async function filtersOf(git: Git, paths: string[]): Promise<string[]> {
  const answers = recordsIn(await git.bytes(paths.join("\0"), "check-attr", "-z", "--stdin", "filter"));
  return answers.filter((_, index) => index % 3 === 2);
}

/** By its new path: where each file that was moved came from. */
export async function renames(git: Git, from: string, to: string): Promise<Map<string, string>> {
  const records = await git.records("diff-tree", "-r", "-z", "-M", "--name-status", "--diff-filter=R", from, to);
  return new Map(records.flatMap((path, index) => (index % 3 === 2 ? [[path, records[index - 1] ?? ""]] : [])));
}

/** Merges two trees as if each had been made from `base` in one step. A file in conflict is of no use in the result. */
export async function mergeTrees(git: Git, base: string, ours: string, theirs: string) {
  const root = await commitTree(git, base, undefined, "The base of a merge");
  const sides = await Promise.all([ours, theirs].map((tree) => commitTree(git, tree, root, "One side of a merge")));
  const output = await git
    .bytes("", "merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...sides)
    .catch((error) => {
      if (error instanceof GitError && error.status === CONFLICT && error.output.length > 0) return error.output;
      if (error instanceof GitError && error.status === UNKNOWN_OPTION)
        throw new UsageError("Merging needs git 2.38 or later, and the git on PATH is older.");
      throw error;
    });
  const [tree = "", ...names] = recordsIn(output);
  // Where a file and a folder want one name, git moves the file to that name with its side's id behind it.
  const conflicts = names.flatMap((name) => [
    name,
    ...sides.flatMap((side) => (name.endsWith(`~${side}`) ? name.slice(0, -side.length - 1) : [])),
  ]);
  return { tree, sides, conflicts, shown: conflicts.filter((name) => !sides.some((side) => name.endsWith(side))) };
}

/** `tree` with these files and folders as `source` has them, or without them where it has none. */
export async function overlay(git: Git, tree: string, source: string, paths: string[]): Promise<string> {
  if (paths.length === 0) return treeOf(git, tree);
  const wanted = new Set(paths);
  const isWanted = (path: string): boolean =>
    wanted.has(path) || (path.includes("/") && isWanted(path.slice(0, path.lastIndexOf("/"))));
  const changes = (await differences(git, tree, source)).filter(({ path }) => isWanted(path));
  return withEntries(
    git,
    tree,
    changes.map(({ path, after }) => [path, after]),
  );
}

export function withEntries(git: Git, tree: string, entries: [path: string, entry: TreeEntry][]): Promise<string> {
  return git.withScratch(async (indexed) => {
    await indexed.run("read-tree", tree);
    await setEntries(indexed, entries);
    return indexed.run("write-tree");
  });
}

/** Puts entries in an index, or takes those with the mode `ABSENT` out of it. */
export function setEntries(git: Git, entries: [path: string, entry: TreeEntry][]): Promise<void> {
  const records = entries.map(([path, { mode, object }]) => `${mode} ${object}\t${path}`);
  return git.feedRecords(records, "update-index", "-z", "--index-info");
}
