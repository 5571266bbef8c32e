import { type FileDiff, type Transition, toChangedFile } from "../../../protocol/changes.ts";
import type { Git } from "../git.ts";
import { countLines } from "../trees.ts";
import { treeWith } from "./versions.ts";

const NO_PATCH = new Uint8Array();

/** The changes as git shows them. One file may come more than once, and is then given once with all its patches. */
export async function patchesOf(git: Git, changes: Transition[], { statOnly = false }): Promise<FileDiff[]> {
  const stretches = [...Map.groupBy(changes, ({ path }) => path).values()];
  const parts = new Map<string, Pick<FileDiff, "added" | "removed" | "patch">[]>();
  for (let index = 0; stretches.some((each) => each[index]); index++) {
    const layer = stretches.flatMap((each) => each[index] ?? []);
    for (const { path, ...part } of await compare(git, layer, statOnly))
      parts.set(path, [...(parts.get(path) ?? []), part]);
  }
  return stretches.map((all) => {
    const { path = "", before = null } = all[0] ?? {};
    const own = parts.get(path) ?? [];
    const sum = (key: "added" | "removed") =>
      own.reduce<number | null>((total, part) => (total === null || part[key] === null ? null : total + part[key]), 0);
    return {
      ...toChangedFile({ path, before, after: all.at(-1)?.after ?? null }),
      added: sum("added"),
      removed: sum("removed"),
      patch: Buffer.concat(own.map(({ patch }) => patch)),
    };
  });
}

async function compare(git: Git, changes: Transition[], statOnly: boolean) {
  const treeOf = (side: "before" | "after") =>
    treeWith(
      git,
      changes.map((change) => [change.path, change[side]]),
    );
  const [from, to] = await Promise.all([treeOf("before"), treeOf("after")]);
  const [counts, patches] = await Promise.all([
    countLines(git, from, to),
    statOnly ? [] : git.bytes("", "diff-tree", "-r", "--no-renames", "--patch", "--binary", from, to).then(splitByFile),
  ]);
  return Array.from(counts, ([path, lines], index) => ({
    path,
    ...(Number.isNaN(lines.added) ? { added: null, removed: null } : lines),
    patch: patches[index] ?? NO_PATCH,
  }));
}

/** A file that became a link, or the reverse, has two sections with one heading. */
function splitByFile(patch: Buffer): Buffer[] {
  const headings = [...patch.toString("latin1").matchAll(/(?<=^|\n)diff --git [^\n]*/g)];
  const starts = headings.filter(([heading], index) => heading !== headings[index - 1]?.[0]).map(({ index }) => index);
  return starts.map((start, index) => patch.subarray(start, starts[index + 1]));
}
