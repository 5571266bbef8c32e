import type { Version } from "../../../protocol/changes.ts";
import type { SavedWork } from "../../../protocol/worktree-events.ts";
import { folderOf, transitionsOf } from "../../../state/changes.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { usersOf } from "../../../state/tree.ts";
import { folderNamed, fromRoot } from "../checkpoints/folder.ts";
import { keptSteps } from "../checkpoints/kept-steps.ts";
import { wholeChanges } from "../checkpoints/replay.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";
import { filesBetween } from "./saved-work.ts";
import { withVersions } from "./with-versions.ts";

/** The latest trees that are left of a worktree, and the `seq` that they are of. With 0, even its base is a stand-in. */
export type Remains = SavedWork & { seq: number };

/** What a lost worktree held, by the record of its agents' calls. `lacks` says in words what that cannot give back. */
export async function saveFromRecord(
  git: Git,
  store: CheckpointStore,
  run: RunState,
  worktree: WorktreeState,
  { seq: since, ...remains }: Remains,
): Promise<{ saved: SavedWork; lacks: string[] }> {
  const { agent, files: known, closed } = worktree;
  const folder = folderNamed(run, agent);
  const recorded = run.changes.filter((change) => change.seq > since && folderOf(change) === agent);
  const { steps, unkept } = keptSteps(folder, recorded.map(transitionsOf));
  // A closing has told its work from files that it only checked out, or that git ignores.
  const isWork = (path: string) => known?.includes(path) ?? true;
  const changes = (await wholeChanges(store.git, steps)).filter(({ path }) => isWork(path));
  const versions = (side: "before" | "after") =>
    changes.map((change): [string, Version] => [change.path, change[side]]);
  const base = since === 0 ? (await withVersions(git, store, remains.base, versions("before"))).tree : remains.base;
  const work = await withVersions(git, store, since === 0 ? base : remains.work, versions("after"));
  const files = await filesBetween(git, base, work.tree);

  const hasGap =
    run.unrecorded.some((gap) => gap.worktree === agent && gap.seq > since) ||
    (run.predatesCheckpoints && since === 0 && usersOf(run, worktree).some(({ model }) => model));
  const lost = [
    ...(known ?? []).filter((path) => hasGap || !(files.includes(path) || closed?.untracked?.includes(path))),
    ...unkept.map(({ path }) => fromRoot(folder, path)).filter(isWork),
    ...work.refused,
  ];
  return {
    saved: { ...remains, base, work: work.tree, files, privateFiles: closed?.privateFiles },
    lacks: [...new Set(lost), ...(hasGap && !known ? ["whatever its commands changed"] : [])],
  };
}
