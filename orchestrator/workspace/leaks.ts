import type { Secrets } from "../../protocol/secrets.ts";
import { type Git, GitError } from "./git.ts";
import { ABSENT, type Difference, type Entry, SUBMODULE, withEntries } from "./trees.ts";

const NO_MATCH = 1;

/** The files that have a secret on more lines after these changes than before. */
export async function leaksAmong(git: Git, changes: Difference[], secrets: Secrets): Promise<string[]> {
  const values = Object.values(secrets);
  if (changes.length === 0 || values.length === 0) return [];
  const versions = changes.flatMap((change, index) =>
    (["before", "after"] as const).flatMap((side): [string, Entry][] =>
      [ABSENT, SUBMODULE].includes(change[side].mode) ? [] : [[`${side}/${index}`, change[side]]],
    ),
  );
  const tree = await withEntries(git, await git.run("mktree"), versions);
  // The secrets are not arguments, where any process could read them.
  const output = await git
    .feed(values.join("\n"), "grep", "--no-color", "--count", "--fixed-strings", "-f", "-", tree)
    .catch((error) => {
      if (error instanceof GitError && error.status === NO_MATCH) return "";
      throw error;
    });
  const counts = new Map(
    Array.from(output.matchAll(/:(\w+\/\d+):(\d+)$/gm), ([, name, count]) => [name, Number(count)]),
  );
  const countIn = (name: string) => counts.get(name) ?? 0;
  return changes.flatMap(({ path }, index) => (countIn(`after/${index}`) > countIn(`before/${index}`) ? path : []));
}
