import { readdir } from "node:fs/promises";
import { basename, join } from "node:path";
import type { WorktreeState } from "../../state/state.ts";
import { namesOf } from "../../system/text/names.ts";
import { branchRefOf, setOwnRef, setSpareBranch, workRefOf } from "./branch.ts";
import type { Checkout, Git } from "./git.ts";
import { stashesOf } from "./open.ts";
import type { Publisher } from "./publisher.ts";
import { isAncestor, objectOf } from "./trees.ts";
import { sortVisits, type Visit, visitsOf } from "./work.ts";

// What an agent has done with git beside its work: branches and tags of its own, commits that it left, and stashes.

interface OwnRef {
  ref: string;
  object: string;
  commit: string;
}

/**
 * The branches and tags that may have the snapshot in them by this agent's doing, but for a branch that is in use.
 * Those at its base may be a sibling's, which loses nothing by it. `known` are those that it found when it started.
 */
export async function ownRefsOf(
  git: Git,
  { worktree, checkout }: { worktree: WorktreeState; checkout: Checkout },
  { visits, snapshot, known = [] }: { visits: Visit[]; snapshot?: string; known?: string[] },
): Promise<OwnRef[]> {
  const { made } = sortVisits(visits);
  const format = "--format=%(if)%(worktreepath)%(then)%(else)%(refname) %(objectname) %(*objectname)%(end)";
  const ofThisRun = branchRefOf(worktree).slice(0, -worktree.agent.length);
  const list = async (...filter: string[]) =>
    (await git.lines("for-each-ref", format, ...filter, "refs/heads", "refs/tags")).flatMap((line) => {
      const [ref = "", object = "", tagged] = line.split(" ");
      return ref.startsWith(ofThisRun) ? [] : { ref, object, commit: tagged || object };
    });
  const atMade = made.length > 0 ? (await list()).filter(({ commit }) => made.includes(commit)) : [];
  const above = (snapshot ? await list("--contains", snapshot) : []).filter(
    ({ ref, object, commit }) => !made.includes(commit) && !known.includes(`${ref} ${object}`),
  );
  if (above.length === 0) return atMade;
  // Another agent may still build on what it has made or been at, and sees to that when it ends.
  const others = (await visitsElsewhere(git, worktree, checkout)).flatMap((theirs) => [
    ...sortVisits(theirs).made,
    ...theirs.flatMap(({ commit }) => (visits.some((visit) => visit.commit === commit) ? [] : commit)),
  ]);
  return [...atMade, ...above.filter(({ commit }) => !others.includes(commit))];
}

async function visitsElsewhere(git: Git, { repository }: WorktreeState, { gitDir }: Checkout): Promise<Visit[][]> {
  const names = (await readdir(join(repository, "worktrees"))).filter((name) => name !== basename(gitDir));
  const all: Visit[][] = [];
  // A worktree may be half made or half removed.
  for (const name of names) all.push(await visitsOf(git, `worktrees/${name}/HEAD`).catch(() => []));
  return all;
}

/** Notes on what the agent committed or stashed and then walked away from. */
export async function nameAbandoned(
  git: Git,
  worktree: WorktreeState,
  { head, visits, refs, stashes }: { head?: string; visits: Visit[]; refs: OwnRef[]; stashes?: string[] },
  publisher: Publisher,
): Promise<string[]> {
  const { made } = sortVisits(visits);
  const left = [
    ...visits.filter(({ commit }, index) => made.includes(commit) && visits[index + 1]?.action.startsWith("checkout:")),
    // Made in a checkout of its own.
    ...refs.filter(({ commit }) => !visits.some((visit) => visit.commit === commit)),
  ];
  const holdingRefs = new Set<string>();
  for (const commit of new Set(left.map((visit) => visit.commit))) {
    if (head && (await isAncestor(git, commit, head))) continue;
    const { tip, withheld, leaks } = await publisher.publish(commit);
    const holders = await git.lines("for-each-ref", "--format=%(refname:short)", "--contains", commit, "refs/heads");
    holdingRefs.add(holders[0] ?? (await setSpareBranch(git, worktree, tip)));
    if (withheld.length + leaks.length === 0) continue;
    const whole = `${workRefOf(worktree)}-${commit.slice(0, 8)}`;
    await setOwnRef(git, worktree, whole, commit);
    holdingRefs.add(`${whole} (with the files that no branch may publish)`);
  }
  const stashed = (stashes ? await stashesOf(git) : [])
    .filter((stash) => !stashes?.includes(stash) && visits.some(({ commit }) => stash.includes(commit)))
    .map((stash) => stash.slice(0, 12));
  return [
    ...(holdingRefs.size > 0 ? [`The agent left commits that no merge brings, on: ${namesOf([...holdingRefs])}`] : []),
    ...(stashed.length > 0
      ? [
          `Changes were stashed while it worked, and no merge brings them. \`git stash show -p ID\` shows each: ${namesOf(stashed)}`,
        ]
      : []),
  ];
}

export async function publishRefs(git: Git, refs: OwnRef[], publisher: Publisher): Promise<void> {
  for (const { ref, object, commit } of refs) {
    const { tip } = await publisher.publish(commit);
    if (tip === commit) continue;
    const copy = object === commit ? tip : await publisher.copy("tag", object, (header) => header.replace(commit, tip));
    // A sibling that ends at the same moment may have been first.
    await git.run("update-ref", "-m", "brood: without uncommitted files", ref, copy, object).catch(async (error) => {
      if ((await objectOf(git, ref)) === object) throw error;
    });
  }
}
