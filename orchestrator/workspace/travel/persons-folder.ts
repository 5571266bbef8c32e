import type { Version } from "../../../protocol/changes.ts";
import { changesInEffect } from "../../../state/change-selection.ts";
import { PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { SHARED_WORKTREE } from "../../../state/tree.ts";
import { isCheckout } from "../../../system/paths.ts";
import { namesOf } from "../../../system/text/names.ts";
import { checkoutOf } from "../checkout.ts";
import { compareWithFiles, hasUnseenWriters } from "../checkpoints/compare-files.ts";
import { folderNamed, fromRoot, holdsHome } from "../checkpoints/folder.ts";
import { keptSteps } from "../checkpoints/kept-steps.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import { EMPTY_TREE, isPrivate } from "../checkpoints/versions.ts";
import { statsOf } from "../fingerprint.ts";
import type { Git } from "../git.ts";
import { entriesOf, objectOf, overlay, treeOf } from "../trees.ts";
import { WorkingFiles } from "../working-files.ts";
import { filesBetween, type Saving } from "./saved-work.ts";
import { withVersions } from "./with-versions.ts";

/**
 * The person's folder as a worktree would hold it: with the run's changes as its work, and without them as its base.
 * Outside a repository the trees are written to `store`.
 */
export async function savePersonsFolder(
  anywhere: Git,
  store: CheckpointStore,
  run: RunState,
  env: NodeJS.ProcessEnv,
): Promise<Saving & { notes: string[] }> {
  const folder = folderNamed(run, PERSONS_FOLDER);
  const { root } = folder;
  const checkout = isCheckout(root) ? await checkoutOf(anywhere, { cwd: root }) : { root, gitDir: store.folder };
  const git = anywhere.inCheckout(checkout);
  const head = await objectOf(git, "HEAD");
  const isWhole = !holdsHome(root, env);
  const now = isWhole ? await WorkingFiles.use(git, checkout, (files) => files.read()) : EMPTY_TREE;

  const { steps, unkept } = keptSteps(folder, changesInEffect(run).steps);
  const changes = await compareWithFiles(store, run, folder, steps);
  const lacking = changes.filter(({ isMissing }) => isMissing || !isWhole);
  const versions = (some: typeof changes, side: "withWork" | "withoutWork") =>
    some.map((change): [string, Version] => [change.path, change[side]]);
  const { tree: work } = await withVersions(git, store, now, versions(lacking, "withWork"));
  const inWork = new Map(await entriesOf(git, work, () => true));
  const left = new Set(changes.flatMap(({ path, withWork }) => (withWork === null || inWork.has(path) ? [] : path)));
  const taken = changes.filter(({ path }) => !left.has(path));
  const undone = await withVersions(git, store, work, versions(taken, "withoutWork"));

  // Where the record lacks a file's content or a whole command, the last commit is all that tells what was there before.
  const committed = head ? await treeOf(git, run.firstCommit ?? head).catch(() => treeOf(git, head)) : EMPTY_TREE;
  const large = unkept.flatMap(({ path, after }) => {
    const name = fromRoot(folder, path);
    if (after !== null && !inWork.has(name)) left.add(name);
    return left.has(name) ? [] : name;
  });
  const recorded = new Set([...changes.map(({ path }) => path), ...large]);
  const isAsFound = (path: string) => (statsOf(root, path)?.ctimeMs ?? Infinity) < run.startedAt;
  const uncommitted = hasUnseenWriters(run, folder) ? await filesBetween(git, committed, work) : [];
  const unexplained = uncommitted.filter((path) => !recorded.has(path) && !isAsFound(path));
  const base = await overlay(git, undone.tree, committed, [...large, ...unexplained]);
  const mixed = taken.flatMap(({ path, isEntangled, isMissing }) => (isEntangled && !isMissing ? path : []));
  const notes = [
    unexplained.length > 0 &&
      `Not all that the run did is on record. These files were saved since it began, and count as its work with all that was uncommitted of them: ${namesOf(unexplained)}`,
    mixed.length > 0 && `Later changes to the same lines of these files count as the run's work: ${namesOf(mixed)}`,
  ];
  const privateFiles = taken.flatMap(({ path, withWork }) => (isPrivate(withWork) ? path : []));
  return {
    saved: { agent: SHARED_WORKTREE, head, base, work, files: await filesBetween(git, base, work), privateFiles },
    left: [...left, ...undone.refused],
    notes: notes.filter((note) => note !== false),
  };
}
