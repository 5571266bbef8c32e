import { join } from "node:path";
import type { Git } from "../git.ts";

/** Those of these names that git has no object for. */
export async function lackedAmong(git: Git, names: string[]): Promise<Set<string>> {
  const unique = [...new Set(names)];
  if (unique.length === 0) return new Set();
  const answers = (await git.feed(`${unique.join("\n")}\n`, "cat-file", "--batch-check")).split("\n");
  return new Set(unique.filter((_, index) => answers[index]?.endsWith(" missing")));
}

/** Gives a repository these trees, with their files, from another. What it has already is left out. */
export async function copyTrees(git: Git, { from, to }: { from: string; to: string }, trees: string[]): Promise<void> {
  if (from === to || trees.length === 0) return;
  const listed = await git
    .inRepository(from)
    .feed(`${trees.join("\n")}\n`, "rev-list", "--objects", "--no-object-names", "--stdin");
  const target = git.inRepository(to);
  const lacked = await lackedAmong(target, listed.split("\n"));
  if (lacked.size === 0) return;
  // Git reads this variable as a list with colons, unless it is in quotes.
  const borrowing = target.with({
    GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(from, "objects").replace(/["\\]/g, "\\$&")}"`,
  });
  await borrowing.feed(`${[...lacked].join("\n")}\n`, "pack-objects", "--quiet", join(to, "objects/pack/pack"));
}
