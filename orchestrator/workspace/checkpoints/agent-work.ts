import { existsSync } from "node:fs";
import type { Transition } from "../../../protocol/changes.ts";
import { describeDoubts, describeGaps } from "../../../state/change-notes.ts";
import { select } from "../../../state/change-selection.ts";
import { deliveredWork, folderOf, isAtOrBelow, mayBeBy, targetOf, workFolderOf } from "../../../state/changes.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { descendantsOf, findAgent, subjectOf, worktreeNamed } from "../../../state/tree.ts";
import { currentWork } from "../branch.ts";
import { type Git, GitError } from "../git.ts";
import { baseOf } from "../merge-base.ts";
import { differences } from "../trees.ts";
import { folderNamed, fromProject } from "./folder.ts";
import { toVersion } from "./versions.ts";

/** What a diff of a worktree needs. A pool's is read from `checkpoints`, and so is an imported one until it is rebuilt. */
export interface WorkSource {
  git: Git;
  run: RunState;
  checkpoints: string;
}

type Work = { steps: Transition[][]; notes: string[] };

/** An isolated run's work is what a merge of it would bring. */
export async function workOfRun(source: WorkSource): Promise<Work> {
  const all: Work[] = [];
  for (const { agent } of deliveredWork(source.run)) all.push(await workOf(source, agent));
  return { steps: all.flatMap(({ steps }) => steps), notes: all.flatMap(({ notes }) => notes) };
}

/**
 * What an agent and its descendants changed, wherever they worked. For a worktree that has been closed this is its
 * commit, which is what a merge brings; for any other folder it is the record of their calls.
 */
export async function workOf(source: WorkSource, id: string): Promise<Work> {
  const { run } = source;
  const own = worktreeNamed(run, id);
  // The shared worktree has the work of every agent.
  const agent = own && own === run.sharedWorktree ? undefined : findAgent(run, id);
  const home = agent ? workFolderOf(agent) : id;
  const worktrees = [own, ...(agent ? descendantsOf(agent).map(({ worktree }) => worktree) : [])].filter(
    (worktree) => worktree !== undefined,
  );
  const isOurs = (folder: string) => folder === home || isAtOrBelow(folder, id);
  const committed = new Map<string, { seq: number; step: Transition[] }>();
  for (const worktree of worktrees) {
    const merged = worktree.merges.findLast((merge) => isOurs(targetOf(merge)));
    const step = await committedWork(source, worktree, merged);
    if (step && worktree.closed) committed.set(worktree.agent, { seq: worktree.closed.seq, step });
  }

  const counts = (folder: string, seq: number) => isOurs(folder) && seq > (committed.get(folder)?.seq ?? 0);
  // A sync has moved what was merged before it into the worktree's base.
  const mergedBeforeSync = new Set(own?.merges.flatMap(({ seq }) => (seq < (own.synced?.seq ?? 0) ? seq : [])));
  const recorded = run.changes
    .filter(
      (change) =>
        mergedBeforeSync.has(change.seq) || (mayBeBy(change, agent?.id) && counts(folderOf(change), change.seq)),
    )
    .map(select);
  const steps = [
    ...recorded.map(({ change, transitions }) => ({ seq: change.seq, step: transitions })),
    ...committed.values(),
  ];
  return {
    steps: steps.sort((a, b) => a.seq - b.seq).map(({ step }) => step),
    notes: [
      ...describeDoubts(recorded),
      ...describeGaps(run, agent?.id, counts),
      ...worktrees.flatMap(({ agent, closed }) => closed?.notes?.map((note) => `${subjectOf(agent)}: ${note}`) ?? []),
    ],
  };
}

/** What came after the merge `merged`, or all. Undefined when there is no commit, or its repository has lost it. */
async function committedWork(
  { git, run, checkpoints }: WorkSource,
  worktree: WorktreeState,
  merged?: WorktreeState["merges"][number],
) {
  const { isPooled, needsRebuild } = worktree;
  if (!worktree.closed || !existsSync(isPooled ? checkpoints : worktree.repository)) return undefined;
  const repository = git.inRepository(isPooled || needsRebuild ? checkpoints : worktree.repository);
  const folder = folderNamed(run, worktree.agent);
  try {
    const left = worktree.closed.commit ?? worktree.branch;
    const commit = isPooled ? left : await currentWork(git, worktree).catch(() => left);
    const changes = await differences(repository, await baseOf(repository, worktree, merged), commit);
    // The store cannot borrow the objects of a repository that names them by SHA-256.
    if (changes.some(({ after }) => after.object.length > 40)) return undefined;
    return changes
      .filter(({ path }) => !worktree.closed?.untracked?.includes(path))
      .map(({ path, before, after }) => ({
        path: fromProject(folder, path),
        before: toVersion(before),
        after: toVersion(after),
      }));
  } catch (error) {
    if (error instanceof GitError) return undefined;
    throw error;
  }
}
