import type { WorktreeState } from "../../../state/state.ts";
import { messageOf } from "../../../system/errors.ts";
import { LANDED_REFS, WORK_REFS } from "../branch.ts";
import { type Git, GitError } from "../git.ts";
import { objectOf } from "../trees.ts";
import { branchesInUse, parseOwnBranch } from "./branches.ts";
import { History, type Ref } from "./history.ts";

const [HEADS, REMOTES] = ["refs/heads/", "refs/remotes/"];

export interface PrunedBranch {
  /** A branch, or a ref that holds work and has no branch. */
  name: string;
  commit: string;
  /** Why it stays. Absent if it was removed. */
  reason?: string;
}

/** What the store knows of an agent. `busy` says why its refs must stay, whatever they hold. */
export interface Owner {
  busy?: string;
  worktree?: WorktreeState;
}

interface Owners {
  isStored(run: string): boolean;
  ownerOf(run: string, agent: string): Promise<Owner>;
}

interface OwnRef extends Ref {
  name: string;
  run: string;
  agent: string;
  isSpare: boolean;
  /** Its place under `refs/brood-work`. */
  key: string;
}

/** Removes each of Brood's branches whose work is on one of the person's, and yields what became of all. */
export async function* pruneLanded(
  git: Git,
  repository: string,
  { isStored, ownerOf }: Owners,
): AsyncGenerator<PrunedBranch> {
  const { persons, branches, works, landed } = await listRefs(git);
  for (const { ref, commit, run } of landed) if (!isStored(run)) await git.run("update-ref", "-d", ref, commit);
  if (branches.length + works.length === 0) return;
  const history = await History.read(git, persons, [...branches, ...works]);
  const inUse = await branchesInUse(git, repository);
  const workByKey = new Map(works.map((work) => [work.key, work]));
  const withBranch = new Set(branches.map(({ key }) => key));

  async function whyKept(own: OwnRef, work: OwnRef | undefined, { busy, worktree }: Owner) {
    const name = `${own.run}/${own.agent}`;
    if (busy) return busy;
    if (inUse.has(own.name)) return `it is ${inUse.get(own.name)}`;
    if (!(await history.has(name, own)))
      return history.mentions(name) ? "it has more than what has landed of it" : "its work is on no branch of yours";
    const { hasMore, spareBranch, commit } = worktree?.closed ?? {};
    const isAllOnBranch = work?.commit === commit && !hasMore && !spareBranch && !own.isSpare;
    if (work && !isAllOnBranch && !(await history.has(name, work)))
      return `the agent has work that this branch lacks, in ${work.ref}`;
    return undefined;
  }

  for (const own of [...branches, ...works.filter(({ key }) => !withBranch.has(key))]) {
    const owner = await ownerOf(own.run, own.agent);
    const work = own.ref.startsWith(HEADS) ? workByKey.get(own.key) : undefined;
    try {
      const reason = await whyKept(own, work, owner);
      if (!reason) await remove(git, own, work, owner);
      yield { name: own.name, commit: own.commit, reason };
    } catch (error) {
      if (!(error instanceof GitError)) throw error;
      yield { name: own.name, commit: own.commit, reason: messageOf(error) };
    }
  }
}

/** All or none, and only if none has moved since it was judged. */
async function remove(git: Git, own: OwnRef, work: OwnRef | undefined, { worktree }: Owner): Promise<void> {
  const closed = own.isSpare ? undefined : worktree?.closed?.commit;
  const needed = closed && (await objectOf(git, `${closed}^{commit}`));
  const steps = [
    ...(needed ? [`update ${LANDED_REFS}${own.key} ${needed}`] : []),
    ...(work ? [own, work] : [own]).map(({ ref, commit }) => `delete ${ref} ${commit}`),
  ];
  await git.feed(`${steps.join("\n")}\n`, "update-ref", "--no-deref", "--stdin");
}

async function listRefs(git: Git) {
  const format = "--format=%(if)%(symref)%(then)%(else)%(refname) %(objectname) %(tree)%(end)";
  const lines = await git.lines(
    "for-each-ref",
    format,
    "--sort=version:refname",
    HEADS,
    REMOTES,
    WORK_REFS,
    LANDED_REFS,
  );
  const refs = lines
    .map((line) => line.split(" "))
    .map(([ref = "", commit = "", tree = ""]) => ({ ref, commit, tree }));
  const under = (prefix: string) =>
    refs.flatMap((each): OwnRef[] => {
      const rest = each.ref.slice(prefix.length);
      const own = each.ref.startsWith(prefix) && parseOwnBranch(prefix === HEADS ? rest : `brood/${rest}`);
      const key = rest.replace(/^brood[/-]/, "");
      return own ? [{ ...each, ...own, key, name: prefix === HEADS ? rest : each.ref }] : [];
    });
  // A remote's name may have a slash in it.
  const isPersons = ({ ref }: Ref) =>
    ref.startsWith(HEADS)
      ? !parseOwnBranch(ref.slice(HEADS.length))
      : ref.startsWith(REMOTES) && !parseOwnBranch(ref.slice(ref.lastIndexOf("/brood") + 1));
  return {
    persons: refs.filter(isPersons),
    branches: under(HEADS),
    works: under(WORK_REFS),
    landed: under(LANDED_REFS),
  };
}
