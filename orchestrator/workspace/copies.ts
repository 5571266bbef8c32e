import type { Git } from "./git.ts";
import { ABSENT, type Difference, type TreeEntry, withEntries } from "./trees.ts";

/** How much of a file another one must hold to count as its copy. */
const COPY_LIKENESS = "75%";

/** By path: the other file whose uncommitted version each is most like, and more so than like its own earlier one. */
export async function copiesAmong(
  git: Git,
  changes: Difference[],
  uncommitted: Difference[],
): Promise<Map<string, string>> {
  if (changes.length === 0 || uncommitted.length === 0) return new Map();
  const [noTree, noText] = await Promise.all([git.run("mktree"), git.run("hash-object", "--stdin")]);
  const dirty = new Set(uncommitted.map(({ path }) => path));
  // Each version of a file is named by the file's number. Of two that are equally alike, git takes the one of that name.
  const paths = [...new Set([...dirty, ...changes.map(({ path }) => path)])];
  const numbers = new Map(paths.map((path, index) => [path, index]));
  const entries = (folder: string, side: "before" | "after", files: Difference[]) =>
    files.flatMap(({ path, [side]: entry }): [string, TreeEntry][] =>
      entry.mode === ABSENT || entry.object === noText ? [] : [[`${folder}/${numbers.get(path)}`, entry]],
    );
  const sources = [
    ...entries("committed", "before", [...uncommitted, ...changes.filter(({ path }) => !dirty.has(path))]),
    ...entries("uncommitted", "after", uncommitted),
  ];
  const trees = await Promise.all(
    [sources, entries("made", "after", changes)].map((side) => withEntries(git, noTree, side)),
  );
  const found = await git.lines("diff-tree", "-r", `-C${COPY_LIKENESS}`, "--name-status", "--diff-filter=CR", ...trees);
  return new Map(
    found.flatMap((line) => {
      const [, origin, copy] = (/\tuncommitted\/(\d+)\tmade\/(\d+)$/.exec(line) ?? []).map(
        (index) => paths[Number(index)],
      );
      return origin && copy && origin !== copy ? [[copy, origin] as const] : [];
    }),
  );
}
