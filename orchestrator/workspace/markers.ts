import type { Git } from "./git.ts";
import { entriesOf, type mergeTrees, overlay, SUBMODULE, type TreeEntry, withEntries } from "./trees.ts";

export interface Marked {
  tree: string;
  /** Files in conflict: those that have markers, and those that cannot hold any, which are taken from `fallback`. */
  marked: string[];
  unmarked: string[];
}

/** Makes the result of a merge with conflicts fit to hand out. `labels` name its two sides. */
export async function markConflicts(
  git: Git,
  merged: Awaited<ReturnType<typeof mergeTrees>>,
  { fallback, labels }: { fallback: string; labels: [string, string] },
): Promise<Marked> {
  const { tree, conflicts, shown, sides } = merged;
  if (conflicts.length === 0) return { tree, marked: [], unmarked: [] };
  const labelled: [string, TreeEntry][] = [];
  for (const [path, { mode, text }] of await textsOf(git, tree, shown)) {
    const named = sides.reduce((each, side, index) => each.replaceAll(side, labels[index] ?? side), text);
    if (named === text) continue;
    labelled.push([
      path,
      { mode, object: await git.feed(Buffer.from(named, "latin1"), "hash-object", "-w", "--stdin") },
    ]);
  }
  const marked = labelled.map(([path]) => path);
  const isUnmarked = (path: string) => !marked.includes(path);
  return {
    tree: await overlay(git, await withEntries(git, tree, labelled), fallback, conflicts.filter(isUnmarked)),
    marked,
    unmarked: [...new Set(shown.filter(isUnmarked))],
  };
}

/** Those of these files that still have a marker with this label. */
export async function stillMarked(git: Git, tree: string, paths: string[], label: string): Promise<string[]> {
  const marker = new RegExp(`^(<{7,}|>{7,}) ${label}`, "m");
  return (await textsOf(git, tree, paths)).flatMap(([path, { text }]) => (marker.test(text) ? path : []));
}

/** With a character for each byte, so that any encoding comes back as it was. */
async function textsOf(git: Git, tree: string, paths: string[]) {
  const texts: [string, { mode: string; text: string }][] = [];
  for (const [path, { mode, object }] of paths.length > 0
    ? await entriesOf(git, tree, (path) => paths.includes(path))
    : [])
    if (mode !== SUBMODULE)
      texts.push([path, { mode, text: (await git.bytes("", "cat-file", "blob", object)).toString("latin1") }]);
  return texts;
}
