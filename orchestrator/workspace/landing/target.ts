import { NotApplied, UsageError } from "../../../system/errors.ts";
import { namesOf } from "../../../system/text/names.ts";
import { shownName } from "../../../system/text/shown-name.ts";
import { type Git, GitError } from "../git.ts";
import { objectOf } from "../trees.ts";
import { branchesInUse, parseOwnBranch } from "./branches.ts";
import { type LandedWork, readTrailers } from "./trailers.ts";

/** Where the next commit would go. */
export interface Tip {
  commit: string;
  /** The branch that is there: the one asked for, or its remote-tracking one. Without one, this is `HEAD`. */
  branch?: string;
  landed: LandedWork[];
}

/** The person's branch that work is committed to. It need not exist yet. */
export class Target {
  readonly name: string;
  readonly #git: Git;
  readonly #repository: string;
  readonly #start: Omit<Tip, "landed">;
  #latest?: Tip;

  /** Throws unless Brood may move such a branch. `git` is in the person's checkout. */
  static async open(git: Git, repository: string, name: string, warn: (message: string) => void): Promise<Target> {
    await checkName(git, name);
    const exists = await objectOf(git, `refs/heads/${name}`);
    const remotes = (await git.lines("for-each-ref", "--format=%(refname)", `refs/remotes/*/${name}`)).map((ref) =>
      ref.slice("refs/remotes/".length),
    );
    if (!exists && remotes.length > 1)
      warn(`Several remotes have ${name} (${namesOf(remotes)}), so yours starts from HEAD.`);
    const branch = remotes.length === 1 ? remotes[0] : undefined;
    const commit = (await objectOf(git, branch ? `refs/remotes/${branch}` : "HEAD")) ?? exists;
    if (!commit) throw new UsageError(`HEAD has no commit for the branch ${name} to start from.`);
    const target = new Target(git, repository, name, { commit, branch });
    await target.#checkUnused(UsageError);
    return target;
  }

  private constructor(git: Git, repository: string, name: string, start: Omit<Tip, "landed">) {
    this.name = name;
    this.#git = git;
    this.#repository = repository;
    this.#start = start;
  }

  async tip(): Promise<Tip> {
    const own = await objectOf(this.#git, `refs/heads/${this.name}`);
    const { commit, branch } = own ? { commit: own, branch: this.name } : this.#start;
    const landed = this.#latest?.commit === commit ? this.#latest.landed : await readTrailers(this.#git, [commit]);
    this.#latest = { commit, branch, landed };
    return this.#latest;
  }

  /** Resolves to false, and moves nothing, if someone else has moved the branch since `from` was read. */
  async advance(from: Tip, commit: string): Promise<boolean> {
    const git = this.#git;
    const [ref, old] = [`refs/heads/${this.name}`, from.branch === this.name ? from.commit : undefined];
    const landed = [...(await readTrailers(git, [commit, `^${from.commit}`])), ...from.landed];
    await this.#checkUnused(NotApplied);
    try {
      await git.run("update-ref", "--no-deref", "-m", "brood merge", ref, commit, old ?? "");
    } catch (error) {
      if (error instanceof GitError && (await objectOf(git, ref)) !== old) return false;
      throw error;
    }
    this.#latest = { commit, branch: this.name, landed };
    return true;
  }

  async #checkUnused(Refusal: typeof UsageError): Promise<void> {
    const use = (await branchesInUse(this.#git, this.#repository)).get(this.name);
    if (!use) return;
    throw new Refusal(
      `The branch ${this.name} is ${use}, and Brood does not move a branch under someone's files. Switch to another branch there, or name another one.`,
    );
  }
}

async function checkName(git: Git, name: string): Promise<void> {
  const ref = `refs/heads/${name}`;
  const isValid = !/^(-|refs\/|(HEAD|@)$)/.test(name) && (await git.ask("check-ref-format", ref)) !== undefined;
  if (!isValid) throw new UsageError(`--branch: "${shownName(name)}" is not a name for a branch.`);
  if (parseOwnBranch(name) || parseOwnBranch(`${name}/1`))
    throw new UsageError(`--branch: ${name} is a name that Brood keeps for its own branches. Choose another.`);
  if (await git.ask("symbolic-ref", "--quiet", ref))
    throw new UsageError(`--branch: ${name} only stands for another branch. Name that one.`);
  const inTheWay = (await git.lines("for-each-ref", "--format=%(refname)", `refs/heads/${name.split("/", 1)[0]}`)).find(
    (other) => other.startsWith(`${ref}/`) || ref.startsWith(`${other}/`),
  );
  if (inTheWay)
    throw new UsageError(`--branch: git cannot have both ${name} and ${inTheWay.slice("refs/heads/".length)}.`);
}
