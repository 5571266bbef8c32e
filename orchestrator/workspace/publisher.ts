import type { Git } from "./git.ts";
import { headBelow } from "./snapshot.ts";
import { ABSENT, type Difference, differences, mergeTrees, overlay, withEntries } from "./trees.ts";

/** How much of an untracked file a new one must hold to count as its copy. */
const COPY_LIKENESS = "75%";

export interface Published {
  tip: string;
  /** The person's untracked files that the agent changed, and their copies. */
  withheld: string[];
  /** Files in which the agent's changes cannot be parted from the person's. */
  mixed: string[];
}

/** Takes the person's uncommitted files out of commits that were made on top of them. */
export class Publisher {
  readonly #git: Git;
  readonly #snapshot: string;
  readonly #head: string;
  /** What the snapshot changes, by path. */
  readonly #uncommitted: Map<string, Difference>;
  readonly #made: string[];

  /** `base` is what an agent got from the person's own folder, and `made` are the commits that it has made. */
  static async for(git: Git, base: string, made: string[]): Promise<Publisher> {
    const head = (await headBelow(git, base)) ?? base;
    return new Publisher(git, base, head, await differences(git, head, base), made);
  }

  private constructor(git: Git, snapshot: string, head: string, uncommitted: Difference[], made: string[]) {
    this.#git = git;
    this.#snapshot = snapshot;
    this.#head = head;
    this.#uncommitted = new Map(uncommitted.map((difference) => [difference.path, difference]));
    this.#made = made;
  }

  /** The same commits, with their authors and messages, without the snapshot. */
  async publish(tip: string): Promise<Published> {
    const git = this.#git;
    const rewritten = new Map([[this.#snapshot, this.#head]]);
    let last: Omit<Published, "tip"> = { withheld: [], mixed: [] };
    if (this.#snapshot === this.#head) return { tip, ...last };
    for (const line of await git.lines(
      "rev-list",
      "--reverse",
      "--topo-order",
      "--parents",
      tip,
      `^${this.#head}`,
      "--",
    )) {
      const [commit = "", ...parents] = line.split(" ");
      if (commit === this.#snapshot) continue;
      if (!parents.some((parent) => rewritten.has(parent)) && !(await this.#bringsIn(commit, parents[0]))) continue;
      const { tree, ...files } = await this.#strip(commit);
      const copy = await copyObject(git, "commit", commit, (header) =>
        header
          .replace(/^tree \w+/, `tree ${tree}`)
          .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${rewritten.get(parent) ?? parent}`)
          .replace(/^gpgsig.*\n( .*\n)*/gm, ""),
      );
      rewritten.set(commit, copy);
      last = files;
    }
    return { tip: rewritten.get(tip) ?? tip, ...last };
  }

  /** Whether a commit has the snapshot's files without descending from it, as after an amend, a squash or a rebase. */
  async #bringsIn(commit: string, parent: string | undefined): Promise<boolean> {
    if (!this.#made.includes(commit)) return false;
    return (await differences(this.#git, parent ?? (await this.#git.run("mktree")), commit)).some(
      ({ path, before, after }) =>
        this.#uncommitted.get(path)?.after.object === after.object ||
        (before.mode === ABSENT && this.#isUntracked(path)),
    );
  }

  #isUntracked(path: string): boolean {
    return this.#uncommitted.get(path)?.before.mode === ABSENT;
  }

  async #strip(commit: string): Promise<Omit<Published, "tip"> & { tree: string }> {
    const git = this.#git;
    const { tree, conflicts, shown } = await mergeTrees(git, this.#snapshot, this.#head, commit);
    const changes = await differences(git, this.#snapshot, commit);
    const copies = await this.#copiesAmong(changes.filter(({ before }) => before.mode === ABSENT));
    const withheld = changes.map(({ path }) => path).filter((path) => this.#isUntracked(path) || copies.includes(path));
    const removed = changes.flatMap(({ path, after }) => (after.mode === ABSENT ? path : []));
    const mixed = shown.filter((path) => !withheld.includes(path) && !removed.includes(path));
    const theirs = await overlay(git, tree, commit, conflicts);
    // An untracked file that is gone may have made way for a folder.
    const present = withheld.filter((path) => !removed.includes(path));
    return { tree: await overlay(git, theirs, this.#head, present), withheld, mixed };
  }

  async #copiesAmong(added: Difference[]): Promise<string[]> {
    const git = this.#git;
    const [noTree, noText] = await Promise.all([git.run("mktree"), git.run("hash-object", "--stdin")]);
    const untracked = [...this.#uncommitted.values()].filter(({ path }) => this.#isUntracked(path));
    const sides = [untracked, added].map((side) => side.filter(({ after }) => after.object !== noText));
    if (sides.some((side) => side.length === 0)) return [];
    const trees = await Promise.all(
      sides.map((side) =>
        withEntries(
          git,
          noTree,
          side.map(({ path, after }) => [path, after]),
        ),
      ),
    );
    return git.records("diff-tree", "-r", "-z", `-C${COPY_LIKENESS}`, "--name-only", "--diff-filter=CR", ...trees);
  }
}

/** Writes a commit or a tag anew, with another header and the same bytes below it. */
export async function copyObject(git: Git, type: "commit" | "tag", object: string, edit: (header: string) => string) {
  const raw = (await git.bytes("", "cat-file", type, object)).toString("latin1");
  const end = `${raw}\n`.indexOf("\n\n") + 1;
  return git.feed(
    Buffer.from(edit(raw.slice(0, end)) + raw.slice(end), "latin1"),
    "hash-object",
    "-t",
    type,
    "-w",
    "--stdin",
  );
}
