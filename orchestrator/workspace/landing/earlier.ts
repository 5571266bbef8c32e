import type { Git } from "../git.ts";
import { baseOf } from "../merge-base.ts";
import { isAncestor, mergeTrees, objectOf, overlay } from "../trees.ts";
import type { Tip } from "./target.ts";
import { type LandedWork, shortId } from "./trailers.ts";
import type { Work } from "./work.ts";

// What a branch already has of an agent's work. Only the rest is committed.

/** The commits that hold this work or an earlier state of it, newest first. */
export async function findEarlier(git: Git, work: Work, tip: Tip): Promise<LandedWork[]> {
  const { worktree, commit, trailer } = work;
  const history = await git.lines("rev-list", "--no-commit-header", "--format=%T", commit, `^${worktree.base}`, "--");
  const trees = new Set([trailer.tree, ...history.map(shortId)]);
  const isOwn = (landed: LandedWork) => landed.name.endsWith(`/${worktree.agent}`) && closingOf(work, landed);
  const found = tip.landed.filter(
    (landed) => landed.base === trailer.base && (trees.has(landed.tree) || isOwn(landed)),
  );
  const recorded = found.length === 0 && (await findRecorded(git, work, tip));
  return recorded ? [recorded] : found.sort((a, b) => b.closedAt - a.closedAt);
}

/** Whether that commit lacks nothing. It has more, if commits had been added to an agent's branch that is now gone. */
export function holdsAll({ worktree, commit, trailer }: Work, landed: LandedWork): boolean {
  const isAsClosed = commit === worktree.closed?.commit && !worktree.synced;
  return landed.tree === trailer.tree || (isAsClosed && landed.closedAt === trailer.closedAt);
}

/** The agent's files before the changes that the branch lacks. */
export async function baseAfter(git: Git, work: Work, [latest, ...older]: LandedWork[]): Promise<string> {
  const { worktree } = work;
  if (!latest) return baseOf(git, worktree);
  const closing = closingOf(work, latest);
  const seq = Math.max(closing?.seq ?? (worktree.closed?.seq ?? 1) - 1, worktree.synced?.seq ?? 0);
  const tree = await objectOf(git, `${latest.tree}^{tree}`);
  if (tree) return baseOf(git, worktree, { seq, commit: tree });
  // A clone has only the commit that was made of that tree.
  const before = await baseAfter(git, work, older);
  if (!closing || !latest.isAsMade) return before;
  const redone = await mergeTrees(git, `${latest.commit}^`, before, latest.commit);
  const paths = closing.files.filter((path) => !redone.conflicts.includes(path));
  return baseOf(git, worktree, { seq, commit: await overlay(git, before, redone.tree, paths) });
}

/**
 * The branch's files, with those of `paths` as they were before a hook reformatted them, if nobody else has changed
 * them since. The agent went on from that version, and the hook will reformat the result again.
 */
export async function withoutHooksChanges(
  git: Git,
  work: Work,
  { tip, earlier, base, paths }: { tip: Tip; earlier: LandedWork[]; base: string; paths: string[] },
): Promise<string> {
  const [first, recorded] = [earlier.at(-1), work.worktree.landed];
  const isRewritten = recorded?.branch === tip.branch && recorded?.landed !== earlier[0]?.commit;
  if (!first || isRewritten || earlier.some(({ isAsMade }) => !isAsMade)) return tip.commit;
  const start = `${first.commit}^`;
  const plain = await mergeTrees(git, work.worktree.base, start, base);
  const untouched: string[] = [];
  for (const path of paths.filter((each) => !plain.conflicts.includes(each))) {
    const commits = await git.lines("rev-list", "--full-history", tip.commit, `^${start}`, "--", `:(literal)${path}`);
    if (commits.every((commit) => earlier.some((landed) => landed.commit === commit))) untouched.push(path);
  }
  return overlay(git, tip.commit, plain.tree, untouched);
}

const closingOf = ({ closings }: Work, { closedAt }: LandedWork) =>
  closings.find(({ time }) => Date.parse(time) === closedAt);

/** From the journal, since a hook may have taken the trailer out of the message. */
async function findRecorded(git: Git, { worktree, trailer, closings }: Work, tip: Tip) {
  const { landed, synced } = worktree;
  if (!landed || landed.seq < (synced?.seq ?? 0)) return undefined;
  const tree = await objectOf(git, `${landed.commit}^{tree}`);
  const commit = await objectOf(git, `${landed.landed}^{commit}`);
  const closing = closings.findLast(({ seq }) => seq < landed.seq);
  if (!tree || !commit || !closing || !(await isAncestor(git, commit, tip.commit))) return undefined;
  return { ...trailer, tree: shortId(tree), closedAt: Date.parse(closing.time), commit, isAsMade: false };
}
