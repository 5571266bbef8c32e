import { existsSync, readdirSync } from "node:fs";
import type { SavedWork } from "../../../protocol/worktree-events.ts";
import { PERSONS_FOLDER } from "../../../state/changes.ts";
import type { RunState } from "../../../state/state.ts";
import { ownerOf, worktreesOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import { findCheckout, isCheckout } from "../../../system/paths.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { checkoutOf, repositoryOf } from "../checkout.ts";
import { folderNamed } from "../checkpoints/folder.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import type { Git } from "../git.ts";
import { filtersOf } from "../trees.ts";
import { checkObjectFormat, checkWhole } from "./objects.ts";
import { savePersonsFolder } from "./persons-folder.ts";
import { lastMergeHome, type Saving, saveWorktree } from "./saved-work.ts";

/**
 * Every folder of a run as trees that `store` can read, and sentences on what those do not hold.
 * Its worktrees must have been restored.
 */
export async function saveAllWork(
  git: Git,
  store: CheckpointStore,
  writer: RunWriter,
  env: NodeJS.ProcessEnv,
): Promise<{ worktrees: SavedWork[]; notes: string[] }> {
  const { state, paths } = writer;
  const { root } = folderNamed(state, PERSONS_FOLDER);
  const worktrees = worktreesOf(state);
  const sharesFolder = usesPersonsFolder(state);
  const repository = sharesFolder || worktrees.length > 0 ? await findRepository(git, state, root) : undefined;
  store.borrowFrom([paths.checkpoints, ...(repository ? [repository] : [])]);

  const shared = sharesFolder ? await savePersonsFolder(git, store, state, env) : undefined;
  const all: Saving[] = shared ? [shared] : [];
  for (const worktree of worktrees) {
    const merged = lastMergeHome(state, worktree);
    // What was merged into a person's folder that stays behind is still to be merged there.
    const counts = merged?.into !== undefined || sharesFolder;
    all.push(await saveWorktree(git, writer, worktree, counts ? merged : undefined));
  }
  const trees = all.flatMap(({ saved }) => [saved.base, saved.work]);
  if (repository) await checkWhole(git.inRepository(repository), trees);
  const inLfs = repository ? await storedByLfs(git.from(root), all) : [];
  const notes = [
    ...(shared?.notes ?? []),
    ...all.flatMap(({ saved, left }) =>
      left.length > 0
        ? `Left behind, as files of ${ownerOf(saved.agent)} that git ignores or cannot take: ${namesOf(left)}`
        : [],
    ),
    existsSync(paths.kept) &&
      readdirSync(paths.kept).length > 0 &&
      `Left behind: the files that no commit took, in ${paths.kept}`,
    inLfs.length > 0 &&
      `Left behind: the content of changed files that Git LFS keeps. \`git lfs push --all origin\` sends it: ${namesOf(inLfs)}`,
  ];
  return { worktrees: all.map(({ saved }) => saved), notes: notes.filter((note) => note !== false) };
}

/** Whether agents have worked there, or may yet. */
function usesPersonsFolder({ plan, topLevel, started, isolation }: RunState): boolean {
  if (isolation || started.flags.readOnly) return false;
  const mayGrow = topLevel.length < (plan.kind === "batch" ? plan.jobs.length : 1);
  // A workflow's own code works there too.
  return (
    plan.kind === "workflow" || topLevel.some(({ isIsolated }) => !isIsolated) || (mayGrow && !started.flags.worktree)
  );
}

async function findRepository(git: Git, run: RunState, root: string): Promise<string | undefined> {
  const refuse = (why: string) => new UsageError(`Run ${run.id} cannot be exported: ${why}.`);
  if (!existsSync(root)) throw refuse(`its folder ${root} is gone`);
  if (!isCheckout(root)) {
    if (!run.isolation && worktreesOf(run).length > 0)
      throw refuse(`its worktrees are of all of ${findCheckout(root)}`);
    return undefined;
  }
  const inside = git.inCheckout(await checkoutOf(git, { cwd: root }));
  await checkObjectFormat(inside);
  return repositoryOf(inside);
}

async function storedByLfs(git: Git, all: Saving[]): Promise<string[]> {
  const paths = [...new Set(all.flatMap(({ saved }) => saved.files))].filter((path) => path.isWellFormed());
  const filters = await filtersOf(git, paths);
  return paths.filter((_, index) => filters[index] === "lfs");
}
