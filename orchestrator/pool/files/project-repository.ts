import { UsageError } from "../../../system/errors.ts";
import { type Git, GitError } from "../../workspace/git.ts";
import { cutOff } from "../../workspace/travel/commits.ts";
import { PARTIAL_CLONE } from "../../workspace/travel/objects.ts";
import { originOf } from "../../workspace/travel/same-project.ts";

/** What is sent of the commits before the run. `git` walks just those. */
interface History {
  git: Git;
  oldest: string[];
  isShallow?: boolean;
  bytes: number;
  warnings: string[];
}

/** `git` is at the top of the sender's checkout. */
export async function readRepository(git: Git) {
  const facts = ["--absolute-git-dir", "--git-common-dir", "--show-object-format", "--is-shallow-repository"];
  const [[gitDir = "", repository = "", format, shallow], last, branch, origin] = await Promise.all([
    git.lines("rev-parse", "--path-format=absolute", ...facts),
    git
      .with({ GIT_NO_REPLACE_OBJECTS: "1" })
      .lines("log", "-1", "--ignore-missing", "--format=%H%n%T%n%ct", "HEAD", "--"),
    git.ask("symbolic-ref", "--quiet", "HEAD"),
    originOf(git),
  ]);
  if (format !== "sha1") throw new UsageError(`A pool cannot take a repository that names objects by ${format}.`);
  const [commit, tree, seconds] = last;
  const head = commit ? { commit, tree, date: `@${seconds} +0000` } : undefined;

  /** `store` reads the repository's objects and none of its settings, so it fetches nothing for a partial clone. */
  async function readHistory(store: Git, scratch: string): Promise<History | undefined> {
    if (!commit) return undefined;
    const whole = await cutOff(store, scratch, { oldest: [] }, repository);
    const [bytes, oldest] = await Promise.all([
      sizeOf(whole, commit),
      whole.lines("rev-list", "--max-parents=0", commit),
    ]);
    if (bytes !== undefined)
      return { git: whole, oldest, isShallow: shallow === "true" || undefined, bytes, warnings: [] };
    const only = { oldest: [commit], isShallow: true };
    const cut = await cutOff(store, scratch, only);
    const least = await sizeOf(cut, commit);
    if (least === undefined) throw new UsageError(PARTIAL_CLONE);
    const warning = "This partial clone lacks some of its history, so the run gets only its last commit.";
    return { git: cut, ...only, bytes: least, warnings: [warning] };
  }

  return { gitDir, repository, head, branch: branch?.replace("refs/heads/", ""), origin, readHistory };
}

/** Of a commit and all that it leads to. Undefined if some of that is missing. */
function sizeOf(git: Git, commit: string): Promise<number | undefined> {
  return git.run("rev-list", "--objects", "--disk-usage", commit).then(Number, (error) => {
    if (error instanceof GitError && !error.wasNotStarted) return undefined;
    throw error;
  });
}
