import { bytesOf, type Git } from "../git.ts";
import { headBelow } from "../snapshot.ts";
import { ABSENT, differences, mergeTrees } from "../trees.ts";
import { type LandedWork, readTrailers, shortId } from "./trailers.ts";

/** For one piece of work: how many branches it is merged with, to see whether that changes them. */
const MAX_MERGES = 20;

export interface Ref {
  ref: string;
  commit: string;
  tree: string;
}

/** What the person's branches hold, read once so that many of Brood's can be compared with it. */
export class History {
  readonly #git: Git;
  readonly #trees: string[];
  readonly #landed: LandedWork[];
  /** The parents of each commit that only Brood's refs have. */
  readonly #onlyOwn: Map<string, string[]>;

  static async read(git: Git, persons: Ref[], own: Ref[]): Promise<History> {
    const tips = [...new Set(persons.map(({ commit }) => commit))];
    const revisions = [...own.map(({ commit }) => commit), ...tips.map((commit) => `^${commit}`)];
    const lines = (await git.feed(`${revisions.join("\n")}\n`, "rev-list", "--parents", "--stdin")).split("\n");
    const onlyOwn = new Map(lines.map((line) => line.split(" ")).map(([commit = "", ...parents]) => [commit, parents]));
    return new History(git, [...new Set(persons.map(({ tree }) => tree))], await readTrailers(git, tips), onlyOwn);
  }

  private constructor(git: Git, trees: string[], landed: LandedWork[], onlyOwn: Map<string, string[]>) {
    this.#git = git;
    this.#trees = trees;
    this.#landed = landed;
    this.#onlyOwn = onlyOwn;
  }

  /** Whether some branch has all of the work on a ref of the agent `name`. */
  async has(name: string, { ref, commit, tree }: Ref): Promise<boolean> {
    if (!this.#onlyOwn.has(commit)) return true;
    const line = this.#lineTo(commit);
    const fork = this.#onlyOwn.get(line.at(-1) ?? "")?.[0];
    if (!fork) return false;
    // What is no branch may begin with the person's uncommitted files, which are not its work.
    const first = line.at(-1) ?? commit;
    const base = !ref.startsWith("refs/heads/") && (await headBelow(this.#git, first)) ? first : fork;
    const named = this.#landed.filter((landed) => [landed.tree, landed.branchTree].includes(shortId(tree)));
    if (named.some((landed) => landed.name === name)) return true;
    // After an import the run may have another id.
    const baseTree = named.length > 0 ? await this.#git.run("rev-parse", `${base}^{tree}`) : "";
    return named.some((landed) => landed.base === shortId(baseTree)) || this.#hasChanges(base, commit);
  }

  /** Whether a commit says that it has work of this agent, as it was at some time. */
  mentions(name: string): boolean {
    return this.#landed.some((landed) => landed.name === name);
  }

  /** From a commit back to the first that only Brood's refs have. */
  #lineTo(commit: string): string[] {
    const line: string[] = [];
    for (let at = commit; this.#onlyOwn.has(at); at = this.#onlyOwn.get(at)?.[0] ?? "") line.push(at);
    return line;
  }

  async #hasChanges(base: string, commit: string): Promise<boolean> {
    const git = this.#git;
    const changes = await differences(git, base, commit);
    const probe = changes.find(({ after }) => after.mode !== ABSENT) ?? changes[0];
    if (!probe || this.#trees.length === 0) return false;
    // One file rules out most branches: those on which it is still as it was.
    const names = Buffer.concat(this.#trees.map((tree) => bytesOf(`${tree}:${probe.path}\0`)));
    const answers = await git.feed(names, "cat-file", "--batch-check=%(objectname)", "-z");
    const objects = answers.split("\n").filter((line) => /^[0-9a-f]+$| missing$/.test(line));
    const absent = "0".repeat(probe.after.object.length);
    const versions = this.#trees.map((tree, index) => {
      return { tree, object: objects[index]?.endsWith(" missing") ? absent : objects[index] };
    });
    const candidates = [
      ...versions.filter(({ object }) => object === probe.after.object),
      ...versions.filter(({ object }) => object !== probe.after.object && object !== probe.before.object),
    ];
    for (const { tree } of candidates.slice(0, MAX_MERGES)) {
      const merged = await mergeTrees(git, base, tree, commit);
      if (merged.conflicts.length === 0 && merged.tree === tree) return true;
    }
    return false;
  }
}
