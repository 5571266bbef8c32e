import { existsSync } from "node:fs";
import { readFile, rename, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { type Checkout, commitOnHead, gitAt, innerRepositories, mergeTrees, withWorkingFiles } from "./git.ts";

// Which of a worktree's files are its agent's work. What `worktreeSetup` made is not, whether git ignores it or not.

/** It lies in the worktree's git folder, and so goes with it. */
const setUpNoteOf = ({ gitDir }: Checkout) => join(gitDir, "brood-set-up");

/** Notes the files as they were before the set-up, and as they are now. Only the first call counts. */
export async function noteSetUp(checkout: Checkout): Promise<void> {
  const note = setUpNoteOf(checkout);
  if (existsSync(note)) return;
  const sides = await withWorkingFiles(checkout, async (git, tree) => [
    await git("rev-parse", "HEAD^{tree}"),
    await commitOnHead(git, tree, "What worktreeSetup made"),
  ]);
  await writeFile(`${note}.new`, sides.join(" "));
  await rename(`${note}.new`, note);
}

/** A commit of the work, for a worktree that is about to be removed. No branch moves. */
export async function commitWork(checkout: Checkout, message: string): Promise<string> {
  await dissolveInnerRepositories(checkout);
  const note = setUpNoteOf(checkout);
  const [before, setUp] = existsSync(note) ? (await readFile(note, "utf8")).split(" ") : [];
  return withWorkingFiles(checkout, async (git, tree) => {
    // If the agent has built on what the set-up changed, the two cannot be told apart, and both are kept.
    const undone = before && setUp ? await mergeTrees(git, setUp, [before, tree]) : { tree };
    return commitOnHead(git, "tree" in undone ? undone.tree : tree, message);
  });
}

/** The files of a repository that the agent made or cloned would be lost with the folder, so they become plain files. */
async function dissolveInnerRepositories({ root, gitDir }: Checkout): Promise<void> {
  const git = gitAt(root, { GIT_DIR: gitDir, GIT_WORK_TREE: root });
  for (let inner = await innerRepositories(git); inner.length > 0; inner = await innerRepositories(git))
    for (const folder of inner) await rm(join(root, folder, ".git"), { recursive: true });
}
