import type { Git } from "../git.ts";

// A commit says in a trailer whose work it holds. That outlives a rebase, a squash, a clone and the run's journal.

export const TRAILER_KEY = "Brood-Work";
const ID_CHARACTERS = 12;
const MAX_COMMITS = 20_000;
/** `git merge --squash` indents the messages that it joins. */
const TRAILER = new RegExp(
  `^ *${TRAILER_KEY}: (\\S+) base=([0-9a-f]+) tree=([0-9a-f]+) at=([0-9a-z]+)(?: branch=([0-9a-f]+))?$`,
  "gm",
);

/** It names trees, since an import makes a run's commits anew. */
export interface Trailer {
  /** RUN/AGENT. */
  name: string;
  /** The files that the agent started from, and those that it ended with. */
  base: string;
  tree: string;
  /** When its worktree was closed, in epoch milliseconds. This tells one run from another, whatever their ids. */
  closedAt: number;
  /** The files of the agent's own branch, where those differ from `tree`. */
  branchTree?: string;
}

export interface LandedWork extends Trailer {
  commit: string;
  /** Whether the commit holds this work alone, and has not been amended or rebased. */
  isAsMade: boolean;
}

export const shortId = (object: string) => object.slice(0, ID_CHARACTERS);

export function formatTrailer({ name, base, tree, closedAt, branchTree }: Trailer): string {
  const branch = branchTree ? ` branch=${branchTree}` : "";
  return `${TRAILER_KEY}: ${name} base=${base} tree=${tree} at=${closedAt.toString(36)}${branch}`;
}

/** The work in the history of these revisions, newest first. */
export async function readTrailers(git: Git, revisions: string[]): Promise<LandedWork[]> {
  if (revisions.length === 0) return [];
  const log = await git.feed(
    `${revisions.join("\n")}\n`,
    ...["log", "-z", "--topo-order", "--no-notes", "--format=%H %at %ct%n%b", `--max-count=${MAX_COMMITS}`],
    ...["--fixed-strings", `--grep=${TRAILER_KEY}: `, "--stdin"],
  );
  return log.split("\0").flatMap((record) => {
    const [commit = "", authored, committed] = record.split(/\s/, 3);
    const found = [...record.matchAll(TRAILER)];
    const isAsMade = found.length === 1 && authored === committed;
    return found.map(([, name = "", base = "", tree = "", at = "", branchTree]) => {
      return { name, base, tree, closedAt: Number.parseInt(at, 36), branchTree, commit, isAsMade };
    });
  });
}
