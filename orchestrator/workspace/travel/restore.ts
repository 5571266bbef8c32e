import { existsSync } from "node:fs";
import { hasLanded, PERSONS_FOLDER } from "../../../state/changes.ts";
import type { WorktreeState } from "../../../state/state.ts";
import { ownerOf, worktreeOf, worktreesOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { branchRefOf, setOwnRef } from "../branch.ts";
import { folderNamed } from "../checkpoints/folder.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";
import { setFolderAside } from "../set-aside.ts";
import { personsCommitOf, takeSnapshot } from "../snapshot.ts";
import { objectOf, treeOf } from "../trees.ts";
import { commitsOf, hasLostFiles, hasOwnWork, isInUse, readPresence } from "./damage.ts";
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
  /** A resume leaves alone what has been merged or landed, and brings back the deleted branch of any other work. */
  isResume?: boolean;
}

/** Rebuilds the worktrees that an import has brought, and those whose commits or files are gone. */
export async function restoreWorktrees(
  anywhere: Git,
  store: CheckpointStore,
  writer: RunWriter,
  { allowMissing, isResume }: Restoration,
): Promise<{ notes: string[]; lost: LostWork[] }> {
  const { state } = writer;
  const worktrees = worktreesOf(state).filter(
    (worktree) => !isResume || worktree.needsRebuild || isInUse(state, worktree) || hasOwnWork(state, worktree),
  );
  const repository = worktrees[0]?.repository;
  if (!repository) return { notes: [], lost: [] };
  if (!existsSync(repository))
    throw new UsageError(`The work of run ${state.id} was in the git repository ${repository}, which is gone.`);
  const git = anywhere.inRepository(repository);
  const has = await readPresence(git, worktrees);
  const hasCommits = (worktree: WorktreeState) => !worktree.needsRebuild && commitsOf(worktree).every(has);

  const broken: WorktreeState[] = [];
  for (const worktree of worktrees) {
    const { landed, closed, files } = worktree;
    const isOnBranch = hasLanded(worktree) && has(landed?.landed);
    if (isResume && isOnBranch && !isInUse(state, worktree)) continue;
    const wantsBranch = isResume && files?.length && closed?.tip && !isOnBranch && !has(branchRefOf(worktree));
    if (!hasCommits(worktree) || (wantsBranch && !has(closed.tip)) || (await hasLostFiles(store, state, worktree)))
      broken.push(worktree);
    else if (wantsBranch) await setOwnRef(git, worktree, branchRefOf(worktree), closed.tip);
  }
  if (broken.length === 0) return { notes: [], lost: [] };

  const trees = broken.flatMap(({ saved }) => (saved ? [saved.base, saved.work] : []));
  await copyTrees(anywhere, { from: store.folder, to: repository }, trees);
  const { root } = folderNamed(state, PERSONS_FOLDER);
  const head = repository === store.folder ? undefined : await objectOf(anywhere.from(root), "HEAD");
  let personsFiles: Promise<string> | undefined;
  /** For a base that is gone, the files that it was made from as they are now. A parent is rebuilt before its child. */
  const standIn = async ({ agent }: WorktreeState) => {
    const parent = state.agents.get(agent)?.parent;
    const source = parent && worktreeOf(parent);
    const commit = source?.closed?.commit ?? source?.base;
    if (commit && (await lackedAmong(git, [commit])).size === 0) return commit;
    personsFiles ??= takeSnapshot(anywhere, { cwd: root }).then(({ planFor }) => planFor(writer, agent).base);
    return personsFiles;
  };
  const remainsOf = async (worktree: WorktreeState): Promise<Remains> => {
    const { agent, saved, closed, base, personsBase } = worktree;
    if (hasCommits(worktree))
      return { ...(await saveCommitted(anywhere, worktree, lastMergeHome(state, worktree))), seq: closed?.seq ?? 1 };
    if (saved) return { ...saved, head: has(saved.head) ? saved.head : head };
    const tree = await treeOf(git, has(base) ? base : await standIn(worktree));
    const below = has(personsBase) ? await personsCommitOf(git, personsBase) : head;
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
    notes.push(`Commits or files of ${owners} were gone, and have been rebuilt from the checkpoints.`);
  return { notes, lost };
}
