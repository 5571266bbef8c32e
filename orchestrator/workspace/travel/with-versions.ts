import { mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Version } from "../../../protocol/changes.ts";
import { ignoredBy } from "../checkpoints/ignore-rules.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import { checkOut, treeWith } from "../checkpoints/versions.ts";
import type { Git } from "../git.ts";
import { entriesOf, SUBMODULE } from "../trees.ts";

/**
 * A tree of a repository with these versions from the checkpoints, added as git would add the files: through its
 * filters. `refused` are those that it would not add, since it ignores them or they are in a submodule. `rules` is the
 * tree whose `.gitignore` files count.
 */
export async function withVersions(
  git: Git,
  store: CheckpointStore,
  tree: string,
  files: [string, Version][],
  rules = tree,
) {
  if (files.length === 0) return { tree, refused: [] };
  const entries = new Map(await entriesOf(git, tree, () => true));
  const submodules = [...entries].flatMap(([path, { mode }]) => (mode === SUBMODULE ? `${path}/` : []));
  const unknown = files.flatMap(([path, version]) => (version === null || entries.has(path) ? [] : path));
  const refused = await ignoredBy(git, rules, unknown);
  for (const [path] of files) if (submodules.some((folder) => path.startsWith(folder))) refused.add(path);
  const taken = files.filter(([path]) => !refused.has(path));
  const pathsOf = (isGone: boolean) => taken.flatMap(([path, version]) => ((version === null) === isGone ? path : []));
  return git.withScratch(async (indexed, scratch) => {
    const folder = join(scratch, "files");
    await mkdir(folder);
    await checkOut(store.git, await treeWith(store.git, taken), folder);
    const there = indexed.with({ GIT_WORK_TREE: folder }, folder);
    await there.run("read-tree", tree);
    await there.feedRecords(pathsOf(true), "update-index", "-z", "--force-remove", "--stdin");
    await there.feedRecords(pathsOf(false), "update-index", "-z", "--add", "--replace", "--stdin");
    return { tree: await there.run("write-tree"), refused: [...refused] };
  });
}
