import type { WorktreeState } from "../../../state/state.ts";
import { copiesAmong } from "../copies.ts";
import type { Git } from "../git.ts";
import { headBelow } from "../snapshot.ts";
import { ABSENT, type Difference, differences, entriesOf, mergeTrees, pathsBetween } from "../trees.ts";

// An agent starts from the person's uncommitted files. A merge takes only what it changed, and so leaves those out,
// unless it has built on them.

/** The person's last commit when the agent started, and what they had not committed. */
interface Uncommitted {
  head: string;
  snapshot: string;
  files: Difference[];
}

export async function readUncommitted(git: Git, { personsBase: snapshot }: WorktreeState): Promise<Uncommitted> {
  const head = await headBelow(git, snapshot);
  return { head: head ?? snapshot, snapshot, files: head ? await differences(git, head, snapshot) : [] };
}

/** Those of the files whose changes `commit` does not have, and never had. */
export async function missingFrom(git: Git, { head, snapshot, files }: Uncommitted, commit: string) {
  if (files.length === 0) return [];
  const { tree, conflicts } = await mergeTrees(git, head, commit, snapshot);
  const changed = new Set(await pathsBetween(git, commit, tree));
  const missing: Difference[] = [];
  for (const file of files) {
    const { path, after } = file;
    if (!changed.has(path) && !conflicts.includes(path)) continue;
    const search = ["log", "-1", "--format=%H", "--no-patch", `--find-object=${after.object}`, commit, `^${head}`];
    const mayHaveHad = after.mode !== ABSENT && conflicts.includes(path) && path.isWellFormed();
    if (!(mayHaveHad && (await git.run(...search, "--", `:(literal)${path}`)))) missing.push(file);
  }
  return missing;
}

/** The files that `changes` cannot do without, if they are to go on `tip`. `conflicts` are those of their merge. */
export async function neededBy(
  git: Git,
  { files }: Uncommitted,
  { changes, conflicts, tip }: { changes: Difference[]; conflicts: string[]; tip: string },
): Promise<{ changed: string[]; copied: string[] }> {
  if (files.length === 0) return { changed: [], copied: [] };
  const untracked = new Set(files.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])));
  for (const [path] of await entriesOf(git, tip, (path) => untracked.has(path))) untracked.delete(path);
  const present = changes.filter(({ after }) => after.mode !== ABSENT);
  const gone = new Set(changes.flatMap(({ path, after }) => (after.mode === ABSENT ? path : [])));
  const written = new Set(present.map(({ path }) => path));
  const copies = [...(await copiesAmong(git, present, files))];
  // A merge follows a tracked file that was moved, and leaves the person's edits out. It does so to one place only.
  const isMoved = ([copy, origin]: [string, string]) =>
    gone.has(origin) &&
    !untracked.has(origin) &&
    !conflicts.includes(copy) &&
    copies.filter(([, other]) => other === origin).length === 1;
  return {
    changed: files.flatMap(({ path }) =>
      conflicts.includes(path) || (untracked.has(path) && written.has(path)) ? path : [],
    ),
    copied: copies.flatMap((copy) => (isMoved(copy) ? [] : copy[1])),
  };
}
