import { MOVED_IN, type Transition, UNKEPT, type Version } from "../../../protocol/changes.ts";
import type { Git } from "../git.ts";
import { differences, entriesOf } from "../trees.ts";
import type { OpenCheckpoint, Scan } from "./folder-index.ts";
import { ignoredBy, isRuleFile } from "./ignore-rules.ts";
import { isInReach, toEntry } from "./versions.ts";

/**
 * What has changed in a folder, by paths from its root, and is not on record yet. `known` has the versions that went
 * on record after the earlier checkpoint.
 */
export async function changesIn(
  git: Git,
  scan: Scan & { before: OpenCheckpoint },
  known: Map<string, Version>,
): Promise<Transition[]> {
  const { before, after } = scan;
  const [from, to] = [before.checkpoint.tree, after.checkpoint.tree];
  const inTrees = new Map((from === to ? [] : await differences(git, from, to)).map((each) => [each.path, each]));
  const others = [...after.extras.pathsThatDifferFrom(before.extras), ...known.keys().filter(isInReach)];
  const unchanged = new Set(others.filter((path) => !inTrees.has(path)));
  const same = new Map(unchanged.size > 0 ? await entriesOf(git, to, (path) => unchanged.has(path)) : []);
  const changes = [...new Set([...inTrees.keys(), ...others])].map((path) => {
    const entry = same.get(path) ?? toEntry(null);
    const entries = inTrees.get(path) ?? { before: entry, after: entry };
    return {
      path,
      before: known.has(path) ? (known.get(path) ?? null) : before.extras.versionAt(path, entries.before),
      after: after.extras.versionAt(path, entries.after),
    };
  });
  const changed = changes.filter(({ before, after }) => before !== after);
  const hasNewRules = scan.hasNewRules || [...inTrees.keys()].some(isRuleFile);
  // To undo the coming of a file that was elsewhere before would delete its only copy.
  return (hasNewRules ? await underBothRules(git, scan, changed, known) : changed).map((change) =>
    change.before === null && scan.strangers.has(change.path) ? { ...change, before: MOVED_IN } : change,
  );
}

/** A file that is no longer ignored is not new: to undo that as an addition would delete a person's `.env`. */
async function underBothRules(
  git: Git,
  { before, after, knownAbsent }: Scan & { before: OpenCheckpoint },
  changes: Transition[],
  known: Map<string, Version>,
): Promise<Transition[]> {
  const unknown = changes.filter(({ path }) => !known.has(path) && !knownAbsent.has(path));
  const pathsOf = (some: Transition[]) => some.map(({ path }) => path);
  const [wereIgnored, areIgnored] = await Promise.all([
    ignoredBy(
      git,
      before.checkpoint.tree,
      pathsOf(unknown.filter((each) => each.before === null || isRuleFile(each.path))),
    ),
    ignoredBy(git, after.checkpoint.tree, pathsOf(unknown).filter(isRuleFile)),
  ]);
  return changes.flatMap((change) => {
    const { path } = change;
    if (isRuleFile(path) && (change.after === null ? wereIgnored : areIgnored).has(path)) return [];
    return change.before === null && wereIgnored.has(path) ? { ...change, before: UNKEPT } : change;
  });
}
