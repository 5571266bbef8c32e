import { type FileDiff, type Transition, toChangedFile } from "../../../protocol/changes.ts";
import type { Git } from "../git.ts";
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
  const trees = await Promise.all(
    (["before", "after"] as const).map((side) =>
      treeWith(
        git,
        changes.map((change) => [change.path, change[side]]),
      ),
    ),
  );
  const diff = ["diff-tree", "-r", "--no-renames"];
  const [counts, patches] = await Promise.all([
    git.records(...diff, "-z", "--numstat", ...trees),
    statOnly ? [] : git.bytes("", ...diff, "--patch", "--binary", ...trees).then(splitByFile),
  ]);
  return counts.map((record, index) => {
    const [added = "", removed = ""] = record.split("\t", 2);
    const [path, isBinary] = [record.slice(added.length + removed.length + 2), added === "-"];
    const patch = patches[index] ?? NO_PATCH;
    return { path, added: isBinary ? null : Number(added), removed: isBinary ? null : Number(removed), patch };
  });
}

/** A file that became a link, or the reverse, has two sections with one heading. */
function splitByFile(patch: Buffer): Buffer[] {
  const headings = [...patch.toString("latin1").matchAll(/(?<=^|\n)diff --git [^\n]*/g)];
  const starts = headings.filter(([heading], index) => heading !== headings[index - 1]?.[0]).map(({ index }) => index);
  return starts.map((start, index) => patch.subarray(start, starts[index + 1]));
}
