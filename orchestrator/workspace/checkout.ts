import { readFile, realpath } from "node:fs/promises";
import { relative } from "node:path";
import type { Worktree } from "../../protocol/worktree-events.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { type Checkout, type Git, GitError } from "./git.ts";
import { objectOf } from "./trees.ts";

/** Where an agent works: in the person's own checkout, or in a worktree. */
export interface Workplace {
  cwd: string;
  worktree?: Worktree;
}

/** A worktree counts as open only while this file names its git folder. It is written last and removed first. */
export const openNoteOf = ({ path }: Worktree) => `${path}.open`;

/** The git folder that all of a repository's checkouts have in common. */
export const repositoryOf = (git: Git) => git.run("rev-parse", "--path-format=absolute", "--git-common-dir");

/** Its root has no link in it. */
export async function checkoutOf(git: Git, { cwd, worktree }: Workplace): Promise<Checkout> {
  if (worktree) return { root: await realpath(worktree.path), gitDir: await readFile(openNoteOf(worktree), "utf8") };
  try {
    const [root = "", gitDir = ""] = await git.from(cwd).lines("rev-parse", "--show-toplevel", "--absolute-git-dir");
    return { root, gitDir };
  } catch (error) {
    if (!(error instanceof GitError)) throw error;
    throw new UsageError(
      `A worktree needs a git repository, and ${cwd} is in none. Delegate without isolation. (${messageOf(error)})`,
    );
  }
}

/** Throws unless a worktree can start from a workplace. `subfolder` is the way from the checkout's root to its `cwd`. */
export async function startingPoint(anywhere: Git, workplace: Workplace) {
  const checkout = await checkoutOf(anywhere, workplace);
  const git = anywhere.inCheckout(checkout);
  const head = await objectOf(git, "HEAD");
  if (!head) {
    throw new UsageError(
      `A worktree needs a commit to start from, and the repository in ${checkout.root} has none. Commit once, or delegate without isolation.`,
    );
  }
  const subfolder = relative(checkout.root, await realpath(workplace.cwd));
  if (subfolder && (await git.ask("check-ignore", "--", `./${subfolder}`))) {
    throw new UsageError(
      `The repository in ${checkout.root} ignores ${subfolder}, so a worktree would have none of its files and keep none. Delegate without isolation.`,
    );
  }
  return { checkout, head, subfolder };
}
