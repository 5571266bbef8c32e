import type { Secrets } from "../../../protocol/secrets.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { Git } from "../git.ts";
import { leaksIn } from "../leaks.ts";
import { stillMarked } from "../markers.ts";
import { SYNC_LABEL } from "../sync.ts";
import { ABSENT, differences, mergeTrees, objectOf, overlay } from "../trees.ts";
import { baseAfter, withoutHooksChanges } from "./earlier.ts";
import type { Tip } from "./target.ts";
import type { LandedWork } from "./trailers.ts";
import { missingFrom, neededBy, readUncommitted } from "./uncommitted.ts";
import { LeftOut, type Work } from "./work.ts";

/** The branch's files with all of the work that they lack, and what the person should hear of that. */
export async function nextTree(
  git: Git,
  work: Work,
  { tip, earlier }: { tip: Tip; earlier: LandedWork[] },
): Promise<{ tree: string; notes: string[] }> {
  const { worktree, commit } = work;
  const beforeSync = await checkSync(git, work);
  const base = await baseAfter(git, work, earlier);
  let ours = tip.commit;
  let merged = await mergeTrees(git, base, ours, commit);
  if (merged.conflicts.length > 0 && earlier.length > 0) {
    ours = await withoutHooksChanges(git, work, { tip, earlier, base, paths: merged.shown });
    merged = await mergeTrees(git, base, ours, commit);
  }

  const all = await readUncommitted(git, worktree);
  const lacking = { ...all, files: await missingFrom(git, all, tip.commit) };
  const changes = lacking.files.length > 0 ? await differences(git, base, commit) : [];
  const { changed, copied } = await neededBy(git, lacking, { changes, conflicts: merged.conflicts, tip: tip.commit });
  const ownPart = lacking.files.flatMap(({ path }) => (beforeSync.some((file) => isSameFile(path, file)) ? path : []));
  const brought = [...new Set([...changed, ...ownPart])];
  const needed = { ...all, files: all.files.filter(({ path }) => brought.includes(path) || copied.includes(path)) };
  if (needed.files.length > 0) {
    // The person may have committed them since, on another branch than this one.
    const withheld = await missingFrom(git, needed, (await objectOf(git, "HEAD")) ?? tip.commit);
    const names = namesOf(withheld.map(({ path }) => path));
    if (names) throw new LeftOut("uncommitted", `it builds on what you had not committed of ${names}`);
    merged = await mergeTrees(git, await overlay(git, base, all.head, brought), ours, commit);
  }
  if (merged.conflicts.length > 0)
    throw new LeftOut("conflict", `it has a conflict in ${namesOf([...new Set(merged.shown)])}`);

  const untracked = new Set(lacking.files.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])));
  const removed = changes.flatMap(({ path, after }) => (after.mode === ABSENT && untracked.has(path) ? path : []));
  const notes = [
    brought.length > 0 &&
      `It brings your own committed changes to these files, which it builds on: ${namesOf(brought)}`,
    removed.length > 0 && `It also removed untracked files of yours, which no commit can show: ${namesOf(removed)}`,
  ];
  return { tree: merged.tree, notes: notes.filter((note) => note !== false) };
}

export async function checkSecrets(git: Git, tip: Tip, tree: string, secrets: Secrets): Promise<void> {
  const leaks = await leaksIn(git, tip.commit, tree, secrets);
  if (leaks.length > 0) throw new LeftOut("secret", `its commit would put a secret in ${namesOf(leaks)}`);
}

/** Resolves to the files of merges before a sync, which has moved that part of the work into the worktree's base. */
async function checkSync(git: Git, { worktree: { synced, merges }, commit }: Work): Promise<string[]> {
  if (!synced) return [];
  const unresolved = await stillMarked(git, commit, [...synced.marked], SYNC_LABEL);
  if (unresolved.length > 0)
    throw new LeftOut("unusable", `it has yet to resolve the conflict markers of its sync in ${namesOf(unresolved)}`);
  const before = merges.filter(({ seq, files }) => seq < synced.seq && files.length > 0);
  if (before.some(({ into }) => into))
    throw new LeftOut("unusable", "since its sync, a part of its work is only in that of its parent");
  return before.flatMap(({ files }) => files.map(({ path }) => path));
}

/** The journal names a file from the project's folder, which may lie below the top of the repository. */
const isSameFile = (inRepository: string, inProject: string) =>
  `/${inRepository}`.endsWith(`/${inProject.replace(/^(\.\.\/)+/, "")}`);
