import { redact, type Secrets, secretsIn } from "../../protocol/secrets.ts";
import { copiesAmong } from "./copies.ts";
import type { Git } from "./git.ts";
import { leaksIn } from "./leaks.ts";
import { personsCommitOf } from "./snapshot.ts";
import { ABSENT, differences, mergeTrees, overlay, treeOf } from "./trees.ts";

export interface Published {
  tip: string;
  /** The person's untracked files that the agent changed, and their copies. */
  withheld: string[];
  /** Those that it removed, which a branch cannot show. */
  removed: string[];
  /** Files in which the agent's changes cannot be parted from the person's. */
  mixed: string[];
  /** Files in which it put a secret. */
  leaks: string[];
}

type Stripped = Omit<Published, "tip" | "leaks"> & { tree: string };

/** Makes an agent's commits fit to push: without the person's uncommitted files that they build on, and without secrets. */
export class Publisher {
  readonly #git: Git;
  readonly #snapshot: string;
  /** The person's last commit. */
  readonly head: string;
  readonly #made: string[];
  readonly #secrets: Secrets;

  /** `base` is what an agent got from the person's own folder, and `made` are the commits that it has made. */
  static async for(git: Git, base: string, made: string[], secrets: Secrets): Promise<Publisher> {
    return new Publisher(git, base, await personsCommitOf(git, base), made, secrets);
  }

  private constructor(git: Git, snapshot: string, head: string, made: string[], secrets: Secrets) {
    this.#git = git;
    this.#snapshot = snapshot;
    this.head = head;
    this.#made = made;
    this.#secrets = secrets;
  }

  /** The same commits, with their authors and messages, without the snapshot. */
  async publish(tip: string): Promise<Published> {
    const git = this.#git;
    let last: Omit<Published, "tip"> = { withheld: [], removed: [], mixed: [], leaks: [] };
    if (this.#snapshot === this.head && Object.keys(this.#secrets).length === 0) return { tip, ...last };
    // `ground` has the files of others that the commit builds on, less the snapshot.
    const done = new Map([[this.#snapshot, { copy: this.head, ground: this.head }]]);
    for (const line of await git.lines(
      "rev-list",
      "--reverse",
      "--topo-order",
      "--parents",
      tip,
      `^${this.head}`,
      "--",
    )) {
      const [commit = "", ...parents] = line.split(" ");
      const own = parents.find((parent) => done.has(parent));
      // After an amend, a squash or a rebase, a commit has the snapshot's files without descending from it.
      if (commit === this.#snapshot || (!own && !this.#made.includes(commit))) continue;
      const first = own ?? parents[0];
      let ground = done.get(own ?? "")?.ground ?? first ?? this.head;
      for (const other of parents.filter((parent) => parent !== first && !done.has(parent)))
        ground = await this.#joined(ground, first ?? other, other);
      const { tree: stripped, ...files } = await this.#strip(commit, ground);
      const leaks = await leaksIn(git, ground, stripped, this.#secrets);
      const tree = await overlay(git, stripped, ground, leaks);
      const isSame =
        secretsIn(await git.run("cat-file", "commit", commit), this.#secrets).length === 0 &&
        tree === (await treeOf(git, commit)) &&
        parents.every((parent) => (done.get(parent)?.copy ?? parent) === parent);
      const copy = isSame
        ? commit
        : await this.copy("commit", commit, (header) =>
            header
              .replace(/^tree \w+/, `tree ${tree}`)
              .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${done.get(parent)?.copy ?? parent}`)
              .replace(/^gpgsig.*\n( .*\n)*/gm, ""),
          );
      done.set(commit, { copy, ground });
      last = { ...files, leaks };
    }
    return { tip: done.get(tip)?.copy ?? tip, ...last };
  }

  /** Writes a commit or a tag anew, with another header, and its message the same bytes but for secrets. */
  async copy(type: "commit" | "tag", object: string, edit: (header: string) => string): Promise<string> {
    const raw = (await this.#git.bytes("", "cat-file", type, object)).toString("latin1");
    const end = `${raw}\n`.indexOf("\n\n") + 1;
    const asBytes = Object.entries(this.#secrets).map(([name, value]) => [name, Buffer.from(value).toString("latin1")]);
    const copy = edit(raw.slice(0, end)) + redact(raw.slice(end), Object.fromEntries(asBytes));
    return this.#git.feed(Buffer.from(copy, "latin1"), "hash-object", "-t", type, "-w", "--stdin");
  }

  /** `ground` with what a merge of `other` into `into` brought. The person may have committed their files there. */
  async #joined(ground: string, into: string, other: string): Promise<string> {
    const git = this.#git;
    const fork = (await git.ask("merge-base", into, other)) ?? (await git.run("mktree"));
    const { tree, conflicts } = await mergeTrees(git, fork, ground, other);
    return overlay(git, tree, other, conflicts);
  }

  async #strip(commit: string, ground: string): Promise<Stripped> {
    const git = this.#git;
    if (this.#snapshot === this.head) return { tree: commit, withheld: [], removed: [], mixed: [] };
    const moved = ground === this.head ? undefined : await mergeTrees(git, this.head, ground, this.#snapshot);
    const snapshot = moved ? await overlay(git, moved.tree, ground, moved.conflicts) : this.#snapshot;
    const uncommitted = await differences(git, ground, snapshot);
    const untracked = new Set(uncommitted.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])));

    const { tree, conflicts, shown } = await mergeTrees(git, snapshot, ground, commit);
    const changes = await differences(git, snapshot, commit);
    const gone = changes.flatMap(({ path, after }) => (after.mode === ABSENT ? path : []));
    const present = changes.filter(({ after }) => after.mode !== ABSENT);
    const copies = await copiesAmong(git, present, uncommitted);
    const withheld = present.flatMap(({ path }) =>
      untracked.has(path) || untracked.has(copies.get(path) ?? "") ? path : [],
    );
    const doubtful = present.flatMap(({ path }) => {
      const origin = copies.get(path);
      return shown.includes(path) || moved?.shown.includes(path) || (origin && !gone.includes(origin)) ? path : [];
    });
    return {
      tree: await overlay(git, await overlay(git, tree, commit, conflicts), ground, withheld),
      withheld,
      removed: gone.filter((path) => untracked.has(path)),
      mixed: doubtful.filter((path) => !withheld.includes(path)),
    };
  }
}
