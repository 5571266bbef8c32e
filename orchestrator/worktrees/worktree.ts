import { existsSync } from "node:fs";
import { mkdir, readFile, realpath, rename, rm, writeFile } from "node:fs/promises";
import { dirname, join, relative } from "node:path";
import { clipLine } from "../../protocol/clip.ts";
import { messageOf, UsageError } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/events.ts";
import type { StoredRun } from "../journal/store.ts";
import { Turnstile } from "../turnstile.ts";
import { type Checkout, changedFiles, commitOnHead, gitAt, withWorkingFiles } from "./git.ts";
import { commitWork } from "./work.ts";

// Every step here may be cut short by a crash and taken again. A worktree counts as open only while a note beside
// it names its git folder: the note is written last and removed first.

/** Where an agent works: in the person's own checkout, or in a worktree. */
export interface Workplace {
  cwd: string;
  worktree?: Worktree;
}

export interface Snapshot {
  repository: string;
  base: string;
  /** The way from the root of the checkout to the working folder. */
  subfolder: string;
  /** Git cannot have both a branch `brood` and branches below it. */
  prefix: string;
}

/** Git reads all of a repository's worktrees as it adds one, and trips over another that is half made. */
const repositories = new Turnstile();
const noteOf = ({ path }: Worktree) => `${path}.open`;

/** Commits a workplace's files as they are, uncommitted ones too, touching no branch, index or stash. */
export async function takeSnapshot(workplace: Workplace): Promise<Snapshot> {
  const checkout = await checkoutOf(workplace);
  const git = gitAt(checkout.root, { GIT_DIR: checkout.gitDir, GIT_WORK_TREE: checkout.root });
  await git("rev-parse", "--verify", "HEAD").catch(() => {
    throw new UsageError(
      `A worktree needs a commit to start from, and the repository in ${checkout.root} has none. Commit once, or delegate without isolation.`,
    );
  });
  const subfolder = relative(await realpath(checkout.root), await realpath(workplace.cwd));
  const isIgnored = subfolder && (await git("check-ignore", "--", `./${subfolder}`).catch(() => ""));
  if (isIgnored) {
    throw new UsageError(
      `The repository in ${checkout.root} ignores ${subfolder}, so a worktree would have none of its files and keep none. Delegate without isolation.`,
    );
  }
  return {
    repository: await git("rev-parse", "--path-format=absolute", "--git-common-dir"),
    base: await withWorkingFiles(checkout, (git, tree) =>
      commitOnHead(git, tree, "Uncommitted files that an agent started from"),
    ),
    subfolder,
    prefix: await git("show-ref", "--verify", "refs/heads/brood").then(
      () => "brood-",
      () => "brood/",
    ),
  };
}

export function planWorktree(
  { repository, base, subfolder, prefix }: Snapshot,
  run: StoredRun,
  agent: string,
): Worktree {
  const path = join(run.folder, "worktrees", agent);
  return { repository, base, path, cwd: join(path, subfolder), branch: `${prefix}${run.id}/${agent}` };
}

export async function openWorktree(worktree: Worktree): Promise<void> {
  if (existsSync(noteOf(worktree))) return;
  const { repository, path, cwd, branch, base } = worktree;
  const git = gitAt(repository, { GIT_DIR: repository });
  await repositories.pass(repository, async () => {
    await rm(path, { recursive: true, force: true });
    await mkdir(dirname(path), { recursive: true });
    // An agent that is continued goes on from its branch.
    if (!(await tipOf(worktree))) await git("update-ref", `refs/heads/${branch}`, base);
    await git("worktree", "add", "--force", "--force", path, branch);
  });
  await mkdir(cwd, { recursive: true });
  await writeFile(`${noteOf(worktree)}.new`, await gitAt(path)("rev-parse", "--absolute-git-dir"));
  await rename(`${noteOf(worktree)}.new`, noteOf(worktree));
}

/** Commits the work on its branch and removes the folder. Returns the changed files; with none, the branch goes too. */
export async function closeWorktree(worktree: Worktree, title: string): Promise<string[]> {
  const { repository, path, branch, base } = worktree;
  const git = gitAt(repository, { GIT_DIR: repository });
  if (existsSync(noteOf(worktree))) {
    const checkout = await checkoutOf({ cwd: path, worktree });
    await git(
      "update-ref",
      `refs/heads/${branch}`,
      await commitWork(checkout, clipLine(title, 72).replaceAll("\0", "")),
    );
    await rm(noteOf(worktree));
    await repositories.pass(repository, () => rm(checkout.gitDir, { recursive: true, force: true }));
  }
  await rm(path, { recursive: true, force: true });
  const tip = await tipOf(worktree);
  const files = tip ? await changedFiles(git, base, tip) : [];
  if (tip && files.length === 0) await git("update-ref", "-d", `refs/heads/${branch}`);
  return files;
}

export function tipOf({ repository, branch }: Worktree): Promise<string> {
  return gitAt(repository, { GIT_DIR: repository })("for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
}

export async function checkoutOf({ cwd, worktree }: Workplace): Promise<Checkout> {
  if (worktree) return { root: worktree.path, gitDir: await readFile(noteOf(worktree), "utf8") };
  try {
    const [root = "", gitDir = ""] = (await gitAt(cwd)("rev-parse", "--show-toplevel", "--absolute-git-dir")).split(
      "\n",
    );
    return { root, gitDir };
  } catch (error) {
    throw new UsageError(
      `A worktree needs a git repository, and ${cwd} is in none. Delegate without isolation. (${messageOf(error)})`,
    );
  }
}
