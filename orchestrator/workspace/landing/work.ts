import type { EventOf } from "../../../protocol/events.ts";
import type { WorktreeState } from "../../../state/state.ts";
import { currentWork } from "../branch.ts";
import type { Git } from "../git.ts";
import { objectOf, treeOf } from "../trees.ts";
import { shortId, type Trailer } from "./trailers.ts";

export type Closing = Pick<EventOf<"worktree.closed">, "seq" | "time" | "files">;

/** A closed worktree's work, as it is now. */
export interface Work {
  worktree: WorktreeState;
  commit: string;
  trailer: Trailer;
  /** Each time that the worktree was closed, in order. */
  closings: Closing[];
}

/** The work is not committed to the branch. `kind` says what a person can do about it. */
export class LeftOut extends Error {
  readonly kind: "conflict" | "uncommitted" | "secret" | "rejected" | "unusable";
  /** The end of what a hook or a check printed. */
  readonly output?: string;

  constructor(kind: LeftOut["kind"], reason: string, output?: string) {
    super(reason);
    this.kind = kind;
    this.output = output;
  }
}

export async function readWork(git: Git, run: string, worktree: WorktreeState, closings: Closing[]): Promise<Work> {
  const { agent, base, branch, closed, files } = worktree;
  // No ref keeps the commit of an agent that took all of its changes back.
  const own = files?.length ? closed?.commit : undefined;
  for (const commit of own ? [own, base] : [base])
    if (!(await objectOf(git, `${commit}^{commit}`)))
      throw new LeftOut("unusable", `this repository no longer has its commit ${shortId(commit)}`);
  const commit = files?.length ? await currentWork(git, worktree) : base;
  const tree = await treeOf(git, commit);
  const branchTree = await objectOf(git, `refs/heads/${closed?.spareBranch ?? branch}^{tree}`);
  const trailer = {
    name: `${run}/${agent}`,
    base: shortId(await treeOf(git, base)),
    tree: shortId(tree),
    closedAt: closed ? Date.parse(closed.time) : 0,
    branchTree: branchTree && branchTree !== tree ? shortId(branchTree) : undefined,
  };
  return { worktree, commit, trailer, closings };
}
