import { existsSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import { dirname } from "node:path";
import { removeFolder } from "../../system/remove-folder.ts";
import { branchRefOf, workAt } from "./branch.ts";
import { checkoutOf, openNoteOf } from "./checkout.ts";
import type { Folders } from "./closing.ts";
import { withFilesLocked } from "./file-lock.ts";
import type { Git } from "./git.ts";
import { gitDirsNaming, linkedGitDir } from "./git-links.ts";
import { keepLeftovers, restoreLeftovers } from "./kept.ts";
import { readNote, writeNote, writeWhole } from "./notes.ts";

// A worktree's folder. Every step here may be cut short by a crash and taken again.

const STASH = "refs/stash";

export async function openWorktree(anywhere: Git, folders: Folders, signal: AbortSignal): Promise<void> {
  const { worktree, kept } = folders;
  const { repository, path, cwd } = worktree;
  if (existsSync(openNoteOf(worktree))) {
    if (!existsSync(path) || !(await readNote(await checkoutOf(anywhere, { cwd, worktree }), "leftovers"))) return;
    await removeWorktree(anywhere, folders, signal);
  }
  const git = anywhere.inRepository(repository);
  // A batch opens a worktree for each task, so one git answers three questions.
  const refs = await git.lines("for-each-ref", "--format=%(refname) %(objectname)", "refs/heads", "refs/tags", STASH);
  const objectAt = (ref: string) => refs.find((line) => line.startsWith(`${ref} `))?.slice(ref.length + 1);
  const tip = objectAt(branchRefOf(worktree));
  const commit = await workAt(git, worktree, tip);
  await removeFolder(path);
  await mkdir(dirname(path), { recursive: true });
  // On no branch: one would hold the person's uncommitted files for as long as the agent works, or its run is suspended.
  const add = () => git.run("worktree", "add", "--force", "--force", "--no-checkout", "--detach", path, commit);
  // Git reads all of a repository's worktrees as it adds one, and trips over another that is half made.
  await withFilesLocked([repository], signal, add);
  // No agent has yet been able to write its `.git` file.
  const checkout = { root: path, gitDir: linkedGitDir(path) };
  await git.inCheckout(checkout).run("reset", "--hard", "--quiet", "--no-recurse-submodules");
  await restoreLeftovers(kept, path);
  await mkdir(cwd, { recursive: true });
  await writeNote(checkout, "tips", tip ? [tip] : []);
  const stashes = objectAt(STASH) ? await stashesOf(git.inCheckout(checkout)) : [];
  await writeNote(checkout, "start", { commit, stashes, refs });
  await writeWhole(openNoteOf(worktree), checkout.gitDir);
}

/** For a worktree whose work is committed and on record. */
export async function removeWorktree(git: Git, { worktree, kept }: Folders, signal: AbortSignal): Promise<void> {
  if (existsSync(openNoteOf(worktree))) {
    const checkout = await checkoutOf(git, { cwd: worktree.cwd, worktree });
    await keepLeftovers(git, checkout, kept, (await readNote(checkout, "leftovers"))?.paths ?? []);
    await withFilesLocked([worktree.repository], signal, async () => {
      await rm(openNoteOf(worktree));
      await rm(checkout.gitDir, { recursive: true, force: true });
    });
  } else if (existsSync(worktree.path)) {
    // A crash came before the note was written, or after its removal. Git would list the worktree for good.
    await withFilesLocked([worktree.repository], signal, async () => {
      for (const gitDir of await gitDirsNaming(worktree.repository, worktree.path))
        await rm(gitDir, { recursive: true, force: true });
    });
  }
  await removeFolder(worktree.path);
}

/** Each as its commit and the commit that it was made on. */
export function stashesOf(git: Git): Promise<string[]> {
  return git.lines("stash", "list", "--format=%H %P");
}
