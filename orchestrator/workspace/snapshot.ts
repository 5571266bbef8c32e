import { join, relative } from "node:path";
import type { Place, Worktree } from "../../protocol/worktree-events.ts";
import type { RunState } from "../../state/state.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { repositoryOf, startingPoint, type Workplace } from "./checkout.ts";
import type { Git } from "./git.ts";
import { commitOn, isAncestor, objectOf } from "./trees.ts";
import { WorkingFiles } from "./working-files.ts";

export const SNAPSHOT_MESSAGE = "Uncommitted files that an agent started from";

export interface Snapshot {
  /** Where an agent that starts from it would work. */
  planFor(run: Pick<RunWriter, "id" | "paths">, agent: string): Worktree;
  /** Files that it lacks, or has as they were last staged. */
  unreadable: string[];
}

/** Commits a workplace's files as they are, uncommitted ones too, touching no branch, index or stash. */
export async function takeSnapshot(anywhere: Git, workplace: Workplace): Promise<Snapshot> {
  const { checkout, head, subfolder } = await startingPoint(anywhere, workplace);
  return WorkingFiles.use(anywhere, checkout, async (files) => {
    const { git } = files;
    // Whatever an agent has done to its HEAD, its children descend from the person's snapshot, which can then be taken out.
    const outer = workplace.worktree?.base;
    const parent = outer && !(await isAncestor(git, outer, head)) ? outer : head;
    const base = await commitOn(git, parent, await files.read(), SNAPSHOT_MESSAGE);
    const place = await placeWorktrees(git, subfolder);
    const hasUncommitted = (workplace.worktree ? workplace.worktree.hasUncommitted : base !== head) || undefined;
    return { unreadable: files.unreadable, planFor: (run, agent) => ({ ...place(run, agent), base, hasUncommitted }) };
  });
}

/** In a pool nobody changes the project's own folder, so its snapshot is the one that was sent. */
export async function snapshotOfStart(
  git: Git,
  { started }: RunState,
  { start, repository }: Place,
): Promise<Snapshot> {
  const { base, head } = start;
  const place = await placeWorktrees(git.inRepository(repository), relative(started.root ?? started.cwd, started.cwd));
  const hasUncommitted = base !== head || undefined;
  return { unreadable: [], planFor: (run, agent) => ({ ...place(run, agent), base, hasUncommitted }) };
}

/** Gives each agent's worktree its folder and its branch, in the repository that `git` works in. */
export async function placeWorktrees(git: Git, subfolder: string) {
  const repository = await repositoryOf(git);
  // Git cannot have both a branch `brood` and branches below it.
  const prefix = (await objectOf(git, "refs/heads/brood")) ? "brood-" : "brood/";
  return (run: Pick<RunWriter, "id" | "paths">, agent: string): Omit<Worktree, "base"> => {
    const path = join(run.paths.worktrees, agent);
    return { repository, path, cwd: join(path, subfolder), branch: `${prefix}${run.id}/${agent}` };
  };
}

/** If a commit is a snapshot of uncommitted files: the HEAD that they lay on. */
export async function headBelow(git: Git, commit: string): Promise<string | undefined> {
  const [parent, subject] = await git.lines("show", "--no-patch", "--format=%P%n%s", commit);
  return subject === SNAPSHOT_MESSAGE ? parent : undefined;
}

/** The person's own commit that a base is, or lies on. */
export const personsCommitOf = async (git: Git, base: string) => (await headBelow(git, base)) ?? base;
