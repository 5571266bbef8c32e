import { copiesAmong } from "./copies.ts";
import type { Git } from "./git.ts";
import { headBelow } from "./snapshot.ts";
import { ABSENT, differences, mergeTrees, overlay, treeOf } from "./trees.ts";

export interface Published {
  tip: string;
  /** The person's untracked files that the agent changed, and their copies. */
  withheld: string[];
  /** Those that it removed, which a branch cannot show. */
  removed: string[];
  /** Files in which the agent's changes cannot be parted from the person's. */
  mixed: string[];
}

/** Takes the person's uncommitted files out of commits that were made on top of them. */
export class Publisher {
  readonly #git: Git;
  readonly #snapshot: string;
  /** The person's last commit. */
  readonly head: string;
  readonly #made: string[];

  /** `base` is what an agent got from the person's own folder, and `made` are the commits that it has made. */
  static async for(git: Git, base: string, made: string[]): Promise<Publisher> {
    return new Publisher(git, base, (await headBelow(git, base)) ?? base, made);
  }

  private constructor(git: Git, snapshot: string, head: string, made: string[]) {
    this.#git = git;
    this.#snapshot = snapshot;
    this.head = head;
    this.#made = made;
  }

  /** The same commits, with their authors and messages, without the snapshot. */
  async publish(tip: string): Promise<Published> {
    const git = this.#git;
    let last: Omit<Published, "tip"> = { withheld: [], removed: [], mixed: [] };
    if (this.#snapshot === this.head) return { tip, ...last };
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
      const { tree, ...files } = await this.#strip(commit, ground);
      const isSame =
        tree === (await treeOf(git, commit)) &&
        parents.every((parent) => (done.get(parent)?.copy ?? parent) === parent);
      const copy = isSame
        ? commit
        : await copyObject(git, "commit", commit, (header) =>
            header
              .replace(/^tree \w+/, `tree ${tree}`)
              .replace(/^parent (\w+)$/gm, (_, parent) => `parent ${done.get(parent)?.copy ?? parent}`)
              .replace(/^gpgsig.*\n( .*\n)*/gm, ""),
          );
      done.set(commit, { copy, ground });
      last = files;
    }
    return { tip: done.get(tip)?.copy ?? tip, ...last };
  }

  /** `ground` with what a merge of `other` into `into` brought. The person may have committed their files there. */
  async #joined(ground: string, into: string, other: string): Promise<string> {
    const git = this.#git;
    const fork = (await git.ask("merge-base", into, other)) ?? (await git.run("mktree"));
    const { tree, conflicts } = await mergeTrees(git, fork, ground, other);
    return overlay(git, tree, other, conflicts);
  }

  async #strip(commit: string, ground: string): Promise<Omit<Published, "tip"> & { tree: string }> {
    const git = this.#git;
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
