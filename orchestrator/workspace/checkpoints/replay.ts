import type { Transition, Version } from "../../../protocol/changes.ts";
import type { Git } from "../git.ts";
import { differences, mergeTrees } from "../trees.ts";
import { permissionsOf, toVersion, treeWith, withPermissions } from "./versions.ts";

// Applies recorded changes to files that someone else may have changed before, between or after them.

/** Joins steps for as long as each takes its files as the one before left them. Most runs come to one round. */
export function roundsOf(steps: Transition[][]): Transition[][] {
  const rounds = [new Map<string, Transition>()];
  for (const step of steps) {
    let round = rounds.at(-1) as Map<string, Transition>;
    if (step.some(({ path, before }) => round.has(path) && round.get(path)?.after !== before)) {
      round = new Map();
      rounds.push(round);
    }
    for (const { path, before, after } of step) round.set(path, { path, before, ...round.get(path), after });
  }
  return rounds.map((round) => [...round.values()].filter(({ before, after }) => before !== after));
}

/** Changes `files` by one round, with a three-way merge where they differ from what it found. Returns the conflicts. */
export async function applyRound(git: Git, files: Map<string, Version>, round: Transition[]): Promise<Set<string>> {
  const now = (path: string) => files.get(path) ?? null;
  const hasDiverged = ({ path, before, after }: Transition) => now(path) !== before && now(path) !== after;
  // An edit follows its file to a new name.
  const mayBeMoved = round.some((each) => hasDiverged(each) && each.after === null);
  const { merging = [], plain = [] } = Object.groupBy(round, (each) =>
    hasDiverged(each) || (mayBeMoved && each.before === null) ? "merging" : "plain",
  );
  for (const { path, after } of plain) files.set(path, after);
  if (merging.length === 0) return new Set();

  const side = (versionOf: (each: Transition) => Version) =>
    treeWith(
      git,
      merging.map((each) => [each.path, versionOf(each)]),
    );
  const [base, ours, theirs] = await Promise.all([
    side(({ before }) => before),
    side(({ path }) => now(path)),
    side(({ after }) => after),
  ]);
  const merged = await mergeTrees(git, base, ours, theirs);
  const conflicts = new Set(merged.shown);
  const results = new Map(
    (await differences(git, ours, merged.tree)).map(({ path, after }) => [path, toVersion(after)]),
  );
  for (const { path, before, after } of merging.filter(({ path }) => !conflicts.has(path))) {
    const version = results.has(path) ? (results.get(path) ?? null) : now(path);
    files.set(path, withPermissions(version, mergePermissions(before, now(path), after)));
  }
  return conflicts;
}

/** Each bit that the change has turned is turned. */
function mergePermissions(...versions: [before: Version, now: Version, after: Version]): number | undefined {
  const [before, now, after] = versions.map(permissionsOf);
  if (before === undefined || now === undefined || after === undefined) return now ?? after;
  const turned = before ^ after;
  return (now & ~turned) | (after & turned);
}

/**
 * What the steps come to, without what others changed between them. A file whose changes cannot be parted from those
 * is in it once for each stretch, oldest first.
 */
export async function netChanges(git: Git, steps: Transition[][]): Promise<Transition[]> {
  const [starts, files] = [new Map<string, Version>(), new Map<string, Version>()];
  const stretchOf = (path: string) => ({ path, before: starts.get(path) ?? null, after: files.get(path) ?? null });
  const earlier: Transition[] = [];
  for (const round of roundsOf(steps)) {
    for (const { path, before } of round)
      if (!starts.has(path)) for (const map of [starts, files]) map.set(path, before);
    const conflicts = await applyRound(git, files, round);
    for (const { path, before, after } of round.filter(({ path }) => conflicts.has(path))) {
      earlier.push(stretchOf(path));
      starts.set(path, before);
      files.set(path, after);
    }
  }
  return [...earlier, ...starts.keys().map(stretchOf)].filter(({ before, after }) => before !== after);
}

/** As `netChanges`, but each file once: from before its first stretch to after its last. */
export async function wholeChanges(git: Git, steps: Transition[][]): Promise<Transition[]> {
  const stretches = await netChanges(git, steps);
  return Array.from(
    Map.groupBy(stretches, ({ path }) => path),
    ([path, all]) => ({ path, before: all[0]?.before ?? null, after: all.at(-1)?.after ?? null }),
  ).filter(({ before, after }) => before !== after);
}
