import { mkdir, readdir, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { NotApplied } from "../../../system/errors.ts";
import { removeFolder } from "../../../system/remove-folder.ts";
import { namesOf } from "../../../system/text/names.ts";
import { withFilesLocked } from "../file-lock.ts";
import { type Checkout, type Git, OUTSIDE_ANY_HOOK } from "../git.ts";
import { linkedGitFile } from "../git-links.ts";
import { ABSENT, differences, isAncestor, pathsBetween, treeOf } from "../trees.ts";
import type { Person } from "./person.ts";
import type { Processes } from "./processes.ts";
import { inSandbox, type Sandbox } from "./sandbox.ts";
import { LeftOut } from "./work.ts";

interface CommitterOptions {
  /** In the person's checkout. */
  git: Git;
  repository: string;
  /** Its own, and with no link in its path. */
  folder: string;
  /** From the top of a checkout to where commands run. */
  subfolder: string;
  person: Person;
  processes: Processes;
  setUp?: string;
  verify?: string;
  sandbox?: Sandbox;
  signal: AbortSignal;
}

/** Makes the person's commits, with their hooks and their check, in a worktree that is on no branch. */
export class Committer {
  readonly #options: CommitterOptions;
  readonly #root: string;
  #checkout?: Checkout;
  /** What the set-up made, as patterns. It is neither cleaned away nor committed. */
  #setUpFiles: string[] = [];

  constructor(options: CommitterOptions) {
    this.#options = options;
    this.#root = join(options.folder, "landing");
  }

  /** Resolves to a commit of `tree` on `parent`, with whatever the hooks have staged. */
  async commit(parent: string, tree: string, message: string, variables: NodeJS.ProcessEnv): Promise<string> {
    const { folder, person, processes } = this.#options;
    const { root, gitDir } = this.#checkout ?? (await this.#open(parent));
    const git = await this.#resetTo(parent);
    await git.run("read-tree", "--reset", "-u", "--no-recurse-submodules", tree);
    const [file, ignored] = [join(folder, "message"), join(folder, "ignored")];
    await writeFile(file, message);
    await writeFile(ignored, [person.ignored, ...this.#setUpFiles].join("\n"));
    const settings = [
      ...[`core.hooksPath=${person.hooksFolder}`, `core.excludesFile=${ignored}`, "i18n.commitEncoding=UTF-8"],
      // These would start processes that outlast the commit.
      ...["maintenance.auto=false", "gc.auto=0", "core.fsmonitor=false"],
    ].flatMap((setting) => ["-c", setting]);
    const failed = await processes.run(
      ["git", ...settings, "commit", "--quiet", "--allow-empty", "--cleanup=whitespace", `--file=${file}`],
      root,
      { ...variables, ...person.identity, ...OUTSIDE_ANY_HOOK, GIT_DIR: gitDir },
    );
    if (failed) {
      const subject = person.hasHooks ? "git commit, which runs your hooks," : "git commit";
      throw new LeftOut("rejected", `${subject} ${failed.how}`, failed.output);
    }
    const commit = await git.run("rev-parse", "--verify", "HEAD");
    if (!(await isAncestor(git, parent, commit))) throw new LeftOut("rejected", "a hook moved HEAD off its commit");
    if ((await treeOf(git, commit)) === (await treeOf(git, parent)))
      throw new LeftOut("rejected", "your hooks took all of its changes back");
    return commit;
  }

  /** Throws if the hooks have left a file out of the commit just made. Resolves to a note on those that they changed back. */
  async checkHooksChanges(parent: string, tree: string, commit: string): Promise<string[]> {
    const git = this.#options.git.inCheckout(this.#checkout as Checkout);
    const committed = new Set(await pathsBetween(git, parent, commit));
    const lacking = (await differences(git, parent, tree)).filter(({ path }) => !committed.has(path));
    if (lacking.length === 0) return [];
    const unstaged = await git.records("diff", "-z", "--name-only", "--no-renames", commit, "--");
    const dropped = lacking.flatMap(({ path, before, after }) =>
      before.mode === ABSENT || after.mode === ABSENT || unstaged.includes(path) ? path : [],
    );
    if (dropped.length > 0) throw new LeftOut("rejected", `your hooks left out of its commit: ${namesOf(dropped)}`);
    return [`Your hooks changed these files back: ${namesOf(lacking.map(({ path }) => path))}`];
  }

  /** Throws unless the check passes on the files of a commit that this has made. */
  async verify(commit: string, variables: NodeJS.ProcessEnv): Promise<void> {
    const { verify } = this.#options;
    if (!verify) return;
    await this.#resetTo(commit);
    const failed = await this.#shell(verify, variables);
    if (failed) throw new LeftOut("rejected", `the check ${failed.how}`, failed.output);
  }

  /** Also removes the worktree of one that was killed. It runs no git, and so works after a stop. */
  async remove(): Promise<void> {
    const { repository, folder } = this.#options;
    const worktrees = join(repository, "worktrees");
    for (const name of await readdir(worktrees).catch(() => [])) {
      if ((await linkedGitFile(join(worktrees, name))) !== join(this.#root, ".git")) continue;
      await withFilesLocked([repository], new AbortController().signal, () => removeFolder(join(worktrees, name)));
    }
    await removeFolder(folder);
  }

  async #open(commit: string): Promise<Checkout> {
    const { git, repository, folder, person, setUp, verify, signal } = this.#options;
    const root = this.#root;
    await mkdir(folder, { recursive: true });
    const add = () => git.run("worktree", "add", "--force", "--force", "--no-checkout", "--detach", root, commit);
    await withFilesLocked([repository], signal, add);
    this.#checkout = { root, gitDir: await git.from(root).run("rev-parse", "--absolute-git-dir") };
    if (!setUp || !(person.hasHooks || verify)) return this.#checkout;
    const inside = await this.#resetTo(commit);
    const failed = await this.#shell(setUp, {});
    if (failed) throw new NotApplied(`worktreeSetup ${failed.how}, so no commit was made.\n${failed.output}`.trim());
    this.#setUpFiles = (await inside.records("ls-files", "-z", "--others", "--directory")).map(patternFor);
    return this.#checkout;
  }

  /** Leaves that commit's files and the set-up's, and nothing else, ignored or not. */
  async #resetTo(commit: string): Promise<Git> {
    const checkout = this.#checkout as Checkout;
    const git = this.#options.git.inCheckout(checkout);
    await mkdir(checkout.root, { recursive: true });
    // A lock can only be that of a command which was killed.
    for (const lock of ["index.lock", "HEAD.lock"]) await rm(join(checkout.gitDir, lock), { force: true });
    // A command may have switched to a branch, which a reset would move.
    await git.run("update-ref", "--no-deref", "HEAD", commit);
    await git.run("reset", "--hard", "--quiet", "--no-recurse-submodules");
    await git.run("clean", "-ffdxq", ...this.#setUpFiles.map((pattern) => `--exclude=${pattern}`));
    return git;
  }

  async #shell(command: string, variables: NodeJS.ProcessEnv) {
    const { folder: scratch, subfolder, sandbox, processes } = this.#options;
    const cwd = join(this.#root, subfolder);
    await mkdir(cwd, { recursive: true });
    const start = sandbox
      ? await inSandbox(sandbox, { command, cwd, root: this.#root, scratch })
      : { command: ["bash", "-c", command], cwd, variables: {} };
    return processes.run(start.command, start.cwd, { ...variables, ...start.variables, ...OUTSIDE_ANY_HOOK });
  }
}

const patternFor = (path: string) => `/${path.replace(/[\\*?[ ]/g, "\\$&").replaceAll("\n", "?")}`;
