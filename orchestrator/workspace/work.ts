import type { Git } from "./git.ts";
import { repairRestores } from "./restores.ts";
import { commitOn, commitTree, type Difference, isAncestor, mergeTrees, overlay, pathsBetween } from "./trees.ts";

// Which of a worktree's files are its agent's work. An agent that checks out or resets to another commit gets that
// commit's files without having changed one, and loses the uncommitted files that it started from.

const MAX_COMMITS = 10_000;
/** The entries of a reflog that go to a commit and make none. */
const JUMP = /^(checkout|reset):|^[^:]*\((start|abort)\):/;
/** Those that go to a commit of someone else's, and take all that leads to it for the agent's own work. */
const FAST_FORWARD = /^(merge|pull|cherry-pick|rebase)[^:]*: fast-forward/i;

interface Work {
  /** Always a descendant of the worktree's base. */
  commit: string;
  /** The commit that the agent went to and worked from, if it did. */
  wentTo?: string;
  /** Files whose uncommitted changes it took away by restoring them, which is no work. */
  restored?: string[];
  /** Files whose changes do not fit what it started from. A merge must take them as changes to their versions in `from`. */
  divergence?: { from: string; paths: string[] };
}

export interface Visit {
  commit: string;
  action: string;
}

/** Where a HEAD has been, oldest first. */
export async function visitsOf(git: Git, head = "HEAD"): Promise<Visit[]> {
  const lines = await git.lines("log", "--walk-reflogs", "--ignore-missing", "--format=%H %gs", head, "--");
  return lines
    .reverse()
    .map((line) => ({ commit: line.split(" ", 1).join(), action: line.slice(line.indexOf(" ") + 1) }));
}

/** The commits that HEAD first came to by a jump, and those that it first came to by making them. */
export function sortVisits(visits: Visit[]): { jumped: string[]; made: string[] } {
  const firsts = new Map(visits.toReversed().map(({ commit, action }) => [commit, action]));
  const commits = [...new Set(visits.map(({ commit }) => commit))];
  const cameBy = (commit: string, form: RegExp) => form.test(firsts.get(commit) ?? "");
  return {
    jumped: commits.filter((commit) => cameBy(commit, JUMP)),
    // It was opened at the first.
    made: commits.slice(1).filter((commit) => !cameBy(commit, JUMP) && !cameBy(commit, FAST_FORWARD)),
  };
}

interface Situation {
  /** The person's last commit, the worktree's base, and the commit that it was last opened at. */
  committed: string;
  base: string;
  start: string;
  /** From `committed` to `base`. */
  uncommitted: Difference[];
  /** Undefined on a branch that has no commit yet. */
  head: string | undefined;
  tree: string;
  visits: Visit[];
  /** The shell commands that its agents ran since then. */
  commands: string[];
  message: string;
  /** Whether all since `base` is to become one commit. */
  squashes?: boolean;
}

/** Commits what the agent changed, and only that. No ref moves. */
export async function commitWork(git: Git, situation: Situation): Promise<Work> {
  const { base, start, head, tree, message } = situation;
  const wentTo = await destinationOf(git, situation);
  const repaired = wentTo ? undefined : await repairRestores(git, situation, situation.commands);
  const parent = situation.squashes ? base : start;
  if (!situation.squashes && !wentTo && !repaired && head && (await isAncestor(git, base, head)))
    return { commit: await commitOn(git, head, tree, message) };

  const own = head
    ? await git.lines(
        "log",
        "--reverse",
        "--format=* %s",
        `--max-count=${MAX_COMMITS}`,
        head,
        `^${start}`,
        ...(wentTo ? [`^${wentTo}`] : []),
        "--",
      )
    : [];
  const squashed = [message, own.join("\n").replace(/[^\P{Cc}\n]/gu, "")].filter(Boolean).join("\n\n");
  if (repaired) {
    const divergence =
      repaired.conflicts.length > 0 ? { from: situation.committed, paths: repaired.conflicts } : undefined;
    return { commit: await commitOn(git, parent, repaired.tree, squashed), restored: repaired.paths, divergence };
  }
  if (!wentTo) return { commit: await commitOn(git, parent, tree, squashed) };
  const merged = await mergeTrees(git, wentTo, start, tree);
  if (merged.conflicts.length === 0) return { commit: await commitOn(git, parent, merged.tree, squashed), wentTo };
  const paths = await pathsBetween(git, wentTo, tree);
  const commit = await commitTree(git, await overlay(git, start, tree, paths), parent, squashed);
  return { commit, wentTo, divergence: { from: wentTo, paths } };
}

/** The commit that the agent's files come from, unless that is the one it started at or one of its own. */
async function destinationOf(git: Git, { base, start, head, visits }: Situation): Promise<string | undefined> {
  const nothing = async () => commitTree(git, await git.run("mktree"), undefined, "No files");
  if (!head) return nothing();
  const own = new Set([base, ...(await git.lines("rev-list", start, `^${base}`, "--"))]);
  const jumped = sortVisits(visits).jumped.filter((commit) => !own.has(commit));
  const line = await git.lines("rev-list", "--first-parent", `--max-count=${MAX_COMMITS}`, head, "--");
  const fork = await git.ask("merge-base", start, head);
  // From where it jumped to, it may have caught up with the person's own commits.
  const origin = line.find(
    (commit) => own.has(commit) || jumped.includes(commit) || (commit === fork && jumped.length > 0),
  );
  if (origin) return own.has(origin) ? undefined : origin;

  // An amended commit leaves the line, but takes no file away.
  const isAmended = visits.some(({ action }) => action.startsWith("commit (amend)"));
  return jumped.at(-1) ?? (isAmended ? undefined : (fork ?? nothing()));
}
