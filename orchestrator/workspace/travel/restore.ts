import { existsSync } from "node:fs";
import { folderOf, hasLanded, isMerged } from "../../../state/changes.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { ownerOf, usersOf, worktreeOf, worktreesOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { branchRefOf, setOwnRef } from "../branch.ts";
import { openNoteOf } from "../checkout.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";
import { gitDirOf, setFolderAside } from "../set-aside.ts";
import { headBelow, takeSnapshot } from "../snapshot.ts";
import { objectOf, treeOf } from "../trees.ts";
import { type Remains, saveFromRecord } from "./from-record.ts";
import { copyTrees, lackedAmong } from "./objects.ts";
import { rebuildWorktree } from "./rebuild.ts";
import { lastMergeHome, saveCommitted } from "./saved-work.ts";

/** Work that the checkpoints cannot give back. `folder` still has the worktree's files, if anything does. */
export interface LostWork {
  agent: string;
  lacks: string[];
  folder?: string;
}

export interface Restoration {
  /** Whether a worktree is rebuilt although some of its work is lost. Otherwise it is left as it is. */
  allowMissing?: boolean;
  /** Whether a branch that was merely deleted comes back too. */
  withBranches?: boolean;
}

/** Rebuilds the worktrees that an import has brought, and those whose commits or folder are gone. */
export async function restoreWorktrees(
  anywhere: Git,
  store: CheckpointStore,
  writer: RunWriter,
  { allowMissing, withBranches }: Restoration,
): Promise<{ notes: string[]; lost: LostWork[] }> {
  const { state } = writer;
  const worktrees = worktreesOf(state).filter((worktree) => isNeeded(state, worktree));
  const repository = worktrees[0]?.repository;
  if (!repository) return { notes: [], lost: [] };
  if (!existsSync(repository))
    throw new UsageError(`The work of run ${state.id} was in the git repository ${repository}, which is gone.`);
  const git = anywhere.inRepository(repository);
  const absent = await lackedAmong(
    git,
    worktrees.flatMap((worktree) => [...objectsOf(worktree), ...extrasOf(worktree)]),
  );
  const hasCommits = (worktree: WorktreeState) =>
    !worktree.needsRebuild && !objectsOf(worktree).some((object) => absent.has(object));

  const broken: WorktreeState[] = [];
  for (const worktree of worktrees) {
    const { landed, closed } = worktree;
    if (hasLanded(worktree) && landed && !absent.has(landed.landed) && !isInUse(state, worktree)) continue;
    if (!hasCommits(worktree) || (await hasLostFolder(state, worktree))) broken.push(worktree);
    else if (withBranches && worktree.files?.length && closed?.tip && absent.has(branchRefOf(worktree)))
      await setOwnRef(git, worktree, branchRefOf(worktree), closed.tip);
  }
  if (broken.length === 0) return { notes: [], lost: [] };

  const trees = broken.flatMap(({ saved }) => (saved ? [saved.base, saved.work] : []));
  await copyTrees(anywhere, { from: store.folder, to: repository }, trees);
  const head = repository === store.folder ? undefined : await objectOf(anywhere.from(state.started.cwd), "HEAD");
  const ifThere = (commit?: string) => (commit && !absent.has(commit) ? commit : head);
  let personsFiles: Promise<string> | undefined;
  /** For a base that is gone, the files that it was made from as they are now. A parent is rebuilt before its child. */
  const standIn = async ({ agent }: WorktreeState) => {
    const parent = state.agents.get(agent)?.parent;
    const source = parent && worktreeOf(parent);
    const commit = source?.closed?.commit ?? source?.base;
    if (commit && (await lackedAmong(git, [commit])).size === 0) return commit;
    personsFiles ??= takeSnapshot(anywhere, { cwd: state.started.cwd }).then(
      ({ planFor }) => planFor(writer, agent).base,
    );
    return personsFiles;
  };
  const remainsOf = async (worktree: WorktreeState): Promise<Remains> => {
    const { agent, saved, closed, base, personsBase } = worktree;
    if (hasCommits(worktree))
      return { ...(await saveCommitted(anywhere, worktree, lastMergeHome(state, worktree))), seq: closed?.seq ?? 1 };
    if (saved) return { ...saved, head: ifThere(saved.head) };
    const tree = await treeOf(git, absent.has(base) ? await standIn(worktree) : base);
    const below = absent.has(personsBase) ? head : ((await headBelow(git, personsBase)) ?? personsBase);
    return { agent, head: below, base: tree, work: tree, files: [], seq: 0 };
  };
  const [rebuilt, notes, lost]: [string[], string[], LostWork[]] = [[], [], []];
  for (const worktree of broken) {
    const { agent, path } = worktree;
    const { saved, lacks } = await saveFromRecord(git, store, state, worktree, await remainsOf(worktree));
    if (lacks.length > 0 && !allowMissing) {
      lost.push({ agent, lacks, folder: existsSync(path) ? path : undefined });
      continue;
    }
    const folder = await setFolderAside(writer, worktree);
    if (lacks.length > 0) lost.push({ agent, lacks, folder });
    if (!worktree.needsRebuild) rebuilt.push(agent);
    notes.push(...(await rebuildWorktree(anywhere, writer, worktree, saved)));
  }
  const owners = rebuilt.length === 1 ? ownerOf(rebuilt.join()) : `agents ${namesOf(rebuilt)}`;
  if (rebuilt.length > 0)
    notes.push(`The commits or the folder of ${owners} were gone, and have been rebuilt from the checkpoints.`);
  return { notes, lost };
}

/** A task that has failed is tried again by a resume. */
const isInUse = (run: RunState, worktree: WorktreeState) =>
  worktree === run.sharedWorktree ||
  usersOf(run, worktree).some(
    ({ ended, parent }) => !ended || (!parent && (ended.status === "failed" || run.plan.kind === "task")),
  );

/** What has been merged is looked for where it went. */
const isNeeded = (run: RunState, worktree: WorktreeState) =>
  worktree.needsRebuild || isInUse(run, worktree) || (worktree.files?.length !== 0 && !isMerged(run, worktree));

/** In a run that was stored without its commits' ids, the branch is the work. */
function objectsOf(worktree: WorktreeState): string[] {
  const { base, personsBase, closed } = worktree;
  const work = closed?.commit ?? (closed?.files.length ? branchRefOf(worktree) : base);
  return [base, personsBase, work, closed?.tip ?? work];
}

const extrasOf = (worktree: WorktreeState) =>
  [branchRefOf(worktree), worktree.saved?.head, worktree.landed?.landed].filter((name) => name !== undefined);

/** One that has no folder yet is not lost, unless its calls have changed files in one. */
async function hasLostFolder(run: RunState, worktree: WorktreeState): Promise<boolean> {
  if (worktree.files) return false;
  if (existsSync(openNoteOf(worktree))) return !existsSync(worktree.path) || !(await gitDirOf(worktree));
  const since = worktree.closed?.seq ?? 0;
  return (
    run.changes.some((change) => change.seq > since && folderOf(change) === worktree.agent) ||
    run.unrecorded.some((gap) => gap.seq > since && gap.worktree === worktree.agent)
  );
}
