import { join } from "node:path";
import { UsageError } from "../../../system/errors.ts";
import { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";

export const PARTIAL_CLONE =
  "This partial clone lacks some of the project's files. First: git fetch --refetch --no-filter";

/** Checkpoints name their objects by SHA-1, and git cannot mix two formats. */
export async function checkObjectFormat(git: Git): Promise<void> {
  const format = await git.run("rev-parse", "--show-object-format");
  if (format !== "sha1")
    throw new UsageError(`A run cannot move to or from a repository that names objects by ${format}.`);
}

/** A partial clone fetches files as they are needed, and an export fetches nothing. */
export async function checkWhole(git: Git, trees: string[]): Promise<void> {
  const listed = await git.feed(
    `${trees.join("\n")}\n`,
    "rev-list",
    "--objects",
    "--quiet",
    "--missing=print",
    "--stdin",
  );
  if (listed.includes("?")) throw new UsageError(PARTIAL_CLONE);
}

/** Those of these names that git has no object for. */
export async function lackedAmong(git: Git, names: string[]): Promise<Set<string>> {
  const unique = [...new Set(names)];
  if (unique.length === 0) return new Set();
  const answers = (await git.feed(`${unique.join("\n")}\n`, "cat-file", "--batch-check")).split("\n");
  return new Set(unique.filter((_, index) => answers[index]?.endsWith(" missing")));
}

/** The same for a repository of a person's, which may be a partial clone that would try to fetch each. */
export function lackedBy(anywhere: Git, repository: string, names: string[]): Promise<Set<string>> {
  return anywhere.withScratch((git, scratch) => {
    const store = new CheckpointStore(git, scratch);
    store.borrowFrom([repository]);
    return lackedAmong(store.git, names);
  });
}

/** Gives a repository these trees, with their files, from another. What it has already is left out. */
export async function copyTrees(git: Git, { from, to }: { from: string; to: string }, trees: string[]): Promise<void> {
  if (from === to || trees.length === 0) return;
  const listed = await git
    .inRepository(from)
    .feed(`${trees.join("\n")}\n`, "rev-list", "--objects", "--no-object-names", "--stdin");
  await copyObjects(git, { from, to }, await lackedAmong(git.inRepository(to), listed.split("\n")));
}

/** Gives a repository just these objects from another, as one pack. */
export async function copyObjects(git: Git, { from, to }: { from: string; to: string }, objects: Set<string>) {
  if (objects.size === 0) return;
  const input = `${[...objects].join("\n")}\n`;
  await borrowing(git.inRepository(to), from).feed(input, "pack-objects", "--quiet", join(to, "objects/pack/pack"));
}

/** A git that can also read the objects of another repository. */
export function borrowing(git: Git, repository: string): Git {
  // Git reads this variable as a list with colons, unless it is in quotes.
  return git.with({ GIT_ALTERNATE_OBJECT_DIRECTORIES: `"${join(repository, "objects").replace(/["\\]/g, "\\$&")}"` });
}
