import type { Secrets } from "../../protocol/secrets.ts";
import { type Git, GitError } from "./git.ts";
import { ABSENT, type Difference, differences, SUBMODULE, type TreeEntry, withEntries } from "./trees.ts";

const NO_MATCH = 1;

/** The files of `tree` that have a secret which `base` has nowhere. One that it has was published already. */
export async function leaksIn(git: Git, base: string, tree: string, secrets: Secrets): Promise<string[]> {
  const values = Object.values(secrets);
  if (values.length === 0) return [];
  const changes = await differences(git, base, tree);
  if ((await holding(git, changes, values)).length === 0) return [];
  const known = await grep(git, values, "--only-matching", "-h", base);
  return holding(
    git,
    changes,
    values.filter((value) => !known.includes(value)),
  );
}

/** The paths of the files that have one of these values. A path may come with several versions. */
export async function holding(
  git: Git,
  changes: Pick<Difference, "path" | "after">[],
  values: string[],
): Promise<string[]> {
  if (changes.length === 0 || values.length === 0) return [];
  const files = changes.flatMap(({ after }, index): [string, TreeEntry][] =>
    [ABSENT, SUBMODULE].includes(after.mode) ? [] : [[String(index), after]],
  );
  const tree = await withEntries(git, await git.run("mktree"), files);
  const found = new Set((await grep(git, values, "--files-with-matches", tree)).split("\n"));
  return changes.flatMap(({ path }, index) => (found.has(`${tree}:${index}`) ? path : []));
}

/** The secrets are not arguments, where any process could read them. */
const grep = (git: Git, values: string[], ...args: string[]) =>
  git.feed(values.join("\n"), "grep", "--no-color", "--text", "--fixed-strings", "-f", "-", ...args).catch((error) => {
    if (error instanceof GitError && error.status === NO_MATCH) return "";
    throw error;
  });
