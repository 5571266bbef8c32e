import { rm } from "node:fs/promises";
import { join } from "node:path";
import { UsageError } from "../../protocol/errors.ts";
import type { Worktree } from "../../protocol/events.ts";
import type { WorktreeState } from "../state/state.ts";
import type { Git } from "./git.ts";
import { namesOf } from "./names.ts";
import { headBelow } from "./snapshot.ts";
import { ABSENT, commitOn, differences, mergeTrees, overlay } from "./trees.ts";

// An agent's work lies on top of a snapshot of the person's uncommitted files, and that is what a merge uses. A branch
// is for pushing, so it gets the same commits without the snapshot.

/** Keeps the work's commit from git's garbage collection. It is no branch, so a push leaves it alone. */
export const workRefOf = ({ branch }: Worktree) => `refs/brood-work/${branch.replace(/^brood[/-]/, "")}`;
export const branchRefOf = ({ branch }: Worktree) => `refs/heads/${branch}`;

export const tipOf = (git: Git, worktree: Worktree) =>
  git.ask("rev-parse", "--verify", "--quiet", branchRefOf(worktree));

/** Sets or deletes a ref that only this run writes. A lock on it is therefore one that a killed git has left. */
export async function setOwnRef(
  git: Git,
  { repository }: Worktree,
  ref: string,
  commit: string | undefined,
): Promise<void> {
  await rm(join(repository, `${ref}.lock`), { force: true }).catch(() => {});
  if (commit) await git.run("update-ref", ref, commit);
  else if (await git.ask("rev-parse", "--verify", "--quiet", ref)) await git.run("update-ref", "-d", ref);
}

/** An agent's work as it was last committed, with whatever the person has since committed on its branch. */
export async function currentWork(anywhere: Git, worktree: WorktreeState): Promise<string> {
  const git = anywhere.inRepository(worktree.repository);
  const { commit, tip: left, files } = worktree.closed ?? {};
  const tip = await tipOf(git, worktree);
  if (!commit) {
    if (!tip && files?.length) throw new UsageError(`The branch ${worktree.branch} no longer exists.`);
    return tip ?? worktree.base;
  }
  if (!tip || !left || tip === left) return commit;
  if (left === commit) return tip;
  const merged = await mergeTrees(git, left, commit, tip);
  if (merged.conflicts.length > 0) {
    throw new UsageError(
      `What has been committed on ${worktree.branch} since the agent ended is in conflict with the uncommitted files that it started from: ${namesOf(merged.shown)}. Merge that branch with git.`,
    );
  }
  return commitOn(git, commit, merged.tree, `Commits on ${worktree.branch}`);
}

/** Takes the person's uncommitted files out of commits that were made on top of them. */
export class Publisher {
  readonly #git: Git;
  readonly #snapshot: string;
  readonly #head: string;
  /** Their untracked files, as paths and as contents. */
  readonly #untracked: Set<string>;

  /** Undefined if `base`, which an agent got from the person's own folder, holds nothing uncommitted. */
  static async for(git: Git, base: string): Promise<Publisher | undefined> {
    const head = await headBelow(git, base);
    if (!head) return undefined;
    const added = (await differences(git, head, base)).filter(({ before }) => before.mode === ABSENT);
    return new Publisher(git, base, head, new Set(added.flatMap(({ path, after }) => [path, after.object])));
  }

  private constructor(git: Git, snapshot: string, head: string, untracked: Set<string>) {
    this.#git = git;
    this.#snapshot = snapshot;
    this.#head = head;
    this.#untracked = untracked;
  }

  /**
   * The same commits, with their authors and messages, on top of the person's HEAD. `withheld` are untracked files that
   * the agent changed, and `mixed` are files in which its changes cannot be parted from the person's.
   */
  async publish(tip: string): Promise<{ tip: string; withheld: string[]; mixed: string[] }> {
    const git = this.#git;
    const rewritten = new Map([[this.#snapshot, this.#head]]);
    let last = { withheld: [] as string[], mixed: [] as string[] };
    for (const commit of await git.lines(
      "rev-list",
      "--reverse",
      "--topo-order",
      "--ancestry-path",
      `${this.#snapshot}..${tip}`,
    )) {
      const { tree, ...files } = await this.#strip(commit);
      const raw = (await git.bytes("", "cat-file", "commit", commit)).toString("latin1");
      const header = raw
        .slice(0, raw.indexOf("\n\n") + 1)
        .replace(/^tree \w+/, `tree ${tree}`)
        .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${rewritten.get(parent) ?? parent}`)
        .replace(/^gpgsig.*\n( .*\n)*/gm, "");
      const body = Buffer.from(header + raw.slice(raw.indexOf("\n\n") + 1), "latin1");
      rewritten.set(commit, await git.feed(body, "hash-object", "-t", "commit", "-w", "--stdin"));
      last = files;
    }
    return { tip: rewritten.get(tip) ?? tip, ...last };
  }

  /** Does the same to the branches that agents have started by themselves, but for those that one is on. */
  async publishBranches(exceptUnder: string): Promise<void> {
    const format = "--format=%(if)%(worktreepath)%(then)%(else)%(objectname) %(refname)%(end)";
    for (const line of await this.#git.lines("for-each-ref", format, "--contains", this.#snapshot, "refs/heads")) {
      const [old = "", ref = ""] = line.split(" ");
      if (!ref.startsWith(exceptUnder)) await this.#git.run("update-ref", ref, (await this.publish(old)).tip, old);
    }
  }

  async #strip(commit: string): Promise<{ tree: string; withheld: string[]; mixed: string[] }> {
    const git = this.#git;
    const { tree, conflicts, shown } = await mergeTrees(git, this.#snapshot, this.#head, commit);
    const changes = await differences(git, this.#snapshot, commit);
    const isPrivate = ({ path, after }: (typeof changes)[number]) =>
      this.#untracked.has(path) || (conflicts.includes(path) && this.#untracked.has(after.object));
    const withheld = changes.filter(isPrivate).map(({ path }) => path);
    const mixed = shown.filter((path) => !withheld.includes(path));
    const theirs = await overlay(git, tree, commit, conflicts);
    return {
      tree: await overlay(
        git,
        theirs,
        this.#head,
        withheld.filter((path) => conflicts.includes(path)),
      ),
      withheld,
      mixed,
    };
  }
}
