import { existsSync } from "node:fs";
import { mkdir, readFile, rename, rm } from "node:fs/promises";
import { join } from "node:path";
import type { WorktreeState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { branchRefOf, holderOf, setOwnRef, setSpareBranch, tipOf, workRefOf } from "./branch.ts";
import { openNoteOf } from "./checkout.ts";
import { foldersOf } from "./closing.ts";
import type { Git } from "./git.ts";
import { linkedGitFile } from "./git-links.ts";

// Making room for a worktree that starts anew under an old name.

/** The git folder of an open worktree, unless its repository has forgotten it. */
export async function gitDirOf(worktree: WorktreeState): Promise<string | undefined> {
  const gitDir = await readFile(openNoteOf(worktree), "utf8").catch(() => undefined);
  // Another run's worktree may have got its name since.
  const link = gitDir && (await linkedGitFile(gitDir));
  const isOurs = link && realPath(link) === realPath(join(worktree.path, ".git"));
  return isOurs ? gitDir : undefined;
}

/** Moves a worktree's folder to where it goes only with the run, and returns that place if there was a folder. */
export async function setFolderAside(writer: RunWriter, worktree: WorktreeState): Promise<string | undefined> {
  const gitDir = await gitDirOf(worktree);
  const aside = await moveAside(writer, worktree.path, `${worktree.agent}-folder`);
  await rm(openNoteOf(worktree), { force: true });
  if (gitDir) await rm(gitDir, { recursive: true, force: true });
  return aside;
}

export async function checkBranchIsFree(git: Git, worktree: WorktreeState): Promise<void> {
  const holder = await holderOf(git, worktree);
  if (holder)
    throw new UsageError(`The branch ${worktree.branch} is checked out in ${holder}. Switch to another there.`);
}

/** Deletes a worktree's branch. Resolves to a note if someone else's commits had to be put on another. */
export async function freeBranch(git: Git, worktree: WorktreeState): Promise<string | undefined> {
  const tip = await tipOf(git, worktree);
  if (!tip) return undefined;
  await checkBranchIsFree(git, worktree);
  // An agent that was continued may have built on such commits. Brood's own moves of the branch give no reason.
  const moves = await git.lines("log", "--walk-reflogs", "--format=%gs", branchRefOf(worktree), "--");
  const isOwn = tip === worktree.closed?.tip && moves.length === 0;
  const spare = !isOwn && (await setSpareBranch(git, worktree, tip));
  await setOwnRef(git, worktree, branchRefOf(worktree), undefined);
  return spare ? `The commits that were on ${worktree.branch} are now on ${spare}.` : undefined;
}

/** For an agent that starts over. Resolves to a note, as `freeBranch` does. */
export async function discardWorktree(anywhere: Git, writer: RunWriter, worktree: WorktreeState) {
  const git = anywhere.inRepository(worktree.repository);
  const note = await freeBranch(git, worktree);
  await setOwnRef(git, worktree, workRefOf(worktree), undefined);
  await setFolderAside(writer, worktree);
  await moveAside(writer, foldersOf(writer, worktree).kept, worktree.agent);
  return note;
}

async function moveAside({ paths, state }: RunWriter, folder: string, name: string): Promise<string | undefined> {
  if (!existsSync(folder)) return undefined;
  const aside = join(paths.kept, `${name}-before-${state.seq}`);
  await mkdir(paths.kept, { recursive: true });
  await rename(folder, aside);
  return aside;
}
