import type { WorktreeState } from "../state/state.ts";
import { branchRefOf, setOwnRef, setSpareBranch, workRefOf } from "./branch.ts";
import type { Git } from "./git.ts";
import { namesOf } from "./names.ts";
import { stashesOf } from "./open.ts";
import { copyObject, type Publisher } from "./publisher.ts";
import { isAncestor } from "./trees.ts";
import { sortVisits, type Visit } from "./work.ts";

// What an agent has done with git beside its work: branches and tags of its own, commits that it left, and stashes.

/** Notes on what the agent committed or stashed and then walked away from. */
export async function nameAbandoned(
  git: Git,
  worktree: WorktreeState,
  { head, visits, stashes }: { head?: string; visits: Visit[]; stashes?: string[] },
  publisher: Publisher,
): Promise<string[]> {
  const { made } = sortVisits(visits);
  const left = visits.filter(
    ({ commit }, index) => made.includes(commit) && visits[index + 1]?.action.startsWith("checkout:"),
  );
  const places = new Set<string>();
  for (const commit of new Set(left.map((visit) => visit.commit))) {
    if (head && (await isAncestor(git, commit, head))) continue;
    const { tip, withheld } = await publisher.publish(commit);
    const holders = await git.lines("for-each-ref", "--format=%(refname:short)", "--contains", commit, "refs/heads");
    places.add(holders[0] ?? (await setSpareBranch(git, worktree, tip)));
    if (withheld.length === 0) continue;
    const whole = `${workRefOf(worktree)}-${commit.slice(0, 8)}`;
    await setOwnRef(git, worktree, whole, commit);
    places.add(`${whole} (with the person's untracked files)`);
  }
  const stashed = (stashes ? await stashesOf(git) : [])
    .filter((stash) => !stashes?.includes(stash) && visits.some(({ commit }) => stash.includes(commit)))
    .map((stash) => stash.slice(0, 12));
  return [
    ...(places.size > 0 ? [`It left commits that no merge brings, on: ${namesOf([...places])}`] : []),
    ...(stashed.length > 0
      ? [
          `Changes were stashed while it worked, and no merge brings them. \`git stash show -p ID\` shows each: ${namesOf(stashed)}`,
        ]
      : []),
  ];
}

/** Takes the snapshot out of the branches and tags that are at one of these commits, but for a branch that is in use. */
export async function publishOwnRefs(git: Git, worktree: WorktreeState, commits: string[], publisher: Publisher) {
  const format = "--format=%(if)%(worktreepath)%(then)%(else)%(refname) %(objectname) %(*objectname)%(end)";
  const ofThisRun = branchRefOf(worktree).slice(0, -worktree.agent.length);
  for (const line of await git.lines("for-each-ref", format, "refs/heads", "refs/tags")) {
    const [ref = "", old = "", tagged] = line.split(" ");
    const commit = tagged || old;
    if (!commits.includes(commit) || ref.startsWith(ofThisRun)) continue;
    const { tip } = await publisher.publish(commit);
    if (tip === commit) continue;
    const object = tagged ? await copyObject(git, "tag", old, (header) => header.replace(commit, tip)) : tip;
    await git.run("update-ref", ref, object, old);
  }
}
