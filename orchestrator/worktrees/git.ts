import { execFile } from "node:child_process";
import { copyFile, mkdtemp, rm, stat, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { UsageError } from "../../protocol/errors.ts";

const TIMEOUT_MS = 10 * 60_000;
const MOST_OUTPUT_BYTES = 64 * 1024 * 1024;
const CONFLICT = 1;
const AUTHOR = {
  GIT_AUTHOR_NAME: "Brood",
  GIT_AUTHOR_EMAIL: "brood@localhost",
  GIT_COMMITTER_NAME: "Brood",
  GIT_COMMITTER_EMAIL: "brood@localhost",
};
/** Brood's bookkeeping is not the person's commit: none of their hooks should run for it. */
const QUIET = ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.splitIndex=false", "core.safecrlf=false"];

/** A working folder and its git folder. Naming both means that git never follows a `.git` file that an agent wrote. */
export interface Checkout {
  root: string;
  gitDir: string;
}

export type Git = (...args: string[]) => Promise<string>;

class GitError extends UsageError {
  readonly status: unknown;
  readonly output: string;

  constructor(message: string, status: unknown, output: string) {
    super(message);
    this.status = status;
    this.output = output;
  }
}

export function gitAt(cwd: string, variables: NodeJS.ProcessEnv = {}): Git {
  // Started from a git hook, Brood would inherit the folder and the index of the person's own commit.
  const env = {
    ...process.env,
    GIT_DIR: undefined,
    GIT_WORK_TREE: undefined,
    GIT_INDEX_FILE: undefined,
    ...AUTHOR,
    ...variables,
  };
  return (...args) =>
    new Promise((resolve, reject) => {
      execFile(
        "git",
        [...QUIET.flatMap((setting) => ["-c", setting]), ...args],
        { cwd, env, timeout: TIMEOUT_MS, maxBuffer: MOST_OUTPUT_BYTES },
        (error, stdout, stderr) => {
          if (error)
            reject(new GitError(`git ${args[0]} failed: ${stderr.trim() || error.message}`, error.code, stdout));
          else resolve(stdout.trimEnd());
        },
      );
    });
}

/** Runs `work` with a scratch index that holds the working files as they are. The real index is only read. */
export async function withWorkingFiles<Result>(
  { root, gitDir }: Checkout,
  work: (git: Git, tree: string) => Promise<Result>,
): Promise<Result> {
  const scratch = await mkdtemp(join(tmpdir(), "brood-index-"));
  try {
    const [real, index] = [join(gitDir, "index"), join(scratch, "index")];
    // The copy spares git reading every unchanged file. It keeps its time, by which git knows which entries to doubt.
    const times = await stat(real).catch(() => undefined);
    if (times) await copyFile(real, index).then(() => utimes(index, times.atime, times.mtime));
    const git = gitAt(root, { GIT_DIR: gitDir, GIT_WORK_TREE: root, GIT_INDEX_FILE: index });
    // Git cannot add the files of a repository within this one, and fails outright if that has no commit.
    await git("add", "--all", "--", ".", ...(await innerRepositories(git)).map((path) => `:(exclude,literal)${path}`));
    return await work(git, await git("write-tree"));
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

/** A commit of `tree` on top of HEAD, or HEAD itself when they are the same. No branch moves. */
export async function commitOnHead(git: Git, tree: string, message: string): Promise<string> {
  const [head = "", headTree] = (await git("rev-parse", "HEAD", "HEAD^{tree}")).split("\n");
  return tree === headTree ? head : commit(git, tree, head, message);
}

const commit = (git: Git, tree: string, parent: string, message: string) =>
  git("commit-tree", "--no-gpg-sign", "-p", parent, "-m", message, tree);

/** Merges two trees among git's objects, as if each had been made from the commit `base` in one step. */
export async function mergeTrees(
  git: Git,
  base: string,
  trees: [string, string],
): Promise<{ tree: string } | { conflicts: string[] }> {
  const sides = await Promise.all(trees.map((tree) => commit(git, tree, base, "One side of a merge")));
  try {
    const [tree = ""] = namesIn(
      await git("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ...sides),
    );
    return { tree };
  } catch (error) {
    if (!(error instanceof GitError) || error.status !== CONFLICT) throw error;
    return { conflicts: namesIn(error.output).slice(1) };
  }
}

export async function changedFiles(git: Git, from: string, to: string): Promise<string[]> {
  return namesIn(await git("diff-tree", "-r", "-z", "--name-only", from, to));
}

export async function untrackedFiles(git: Git, ...flags: string[]): Promise<string[]> {
  return namesIn(await git("ls-files", "-z", "--others", "--exclude-standard", ...flags));
}

/** Repositories among the untracked files. Git lists each as a folder, where it would list a plain folder's files. */
export async function innerRepositories(git: Git): Promise<string[]> {
  return (await untrackedFiles(git)).filter((path) => path.endsWith("/"));
}

const namesIn = (output: string) => output.split("\0").filter(Boolean);
