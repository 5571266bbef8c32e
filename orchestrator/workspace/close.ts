import { existsSync } from "node:fs";
import { readFile, rm } from "node:fs/promises";
import { join } from "node:path";
import type { Draft, EventOf } from "../../protocol/events.ts";
import type { WorktreeState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import { openFolders } from "../../system/remove-folder.ts";
import { namesOf } from "../../system/text/names.ts";
import { currentWork, moveBranch, setOwnRef, workRefOf } from "./branch.ts";
import { checkoutOf, openNoteOf } from "./checkout.ts";
import type { Closing } from "./closing.ts";
import { commitFiles } from "./commit-files.ts";
import type { Git } from "./git.ts";
import { dissolveInnerRepositories } from "./kept.ts";
import { findLeftovers } from "./leftovers.ts";
import { writeNote } from "./notes.ts";
import type { Publisher } from "./publisher.ts";
import { endSetUp, withoutSetUp } from "./set-up.ts";
import { nameAbandoned, ownRefsOf, publishRefs } from "./side-work.ts";
import { ABSENT, type Difference, objectOf, pathsBetween } from "./trees.ts";
import { isUntouched } from "./untouched.ts";
import { WorkingFiles } from "./working-files.ts";

type Closed = Omit<Draft<EventOf<"worktree.closed">>, "type" | "agent">;

/** Commits a worktree's work and sets its refs. The folder is left, so that a crash before the record loses nothing. */
export async function commitWorktree(anywhere: Git, closing: Closing): Promise<Closed> {
  const { worktree, kept } = closing;
  const { base, personsBase, cwd } = worktree;
  if (!existsSync(openNoteOf(worktree))) return asLeft(anywhere.inRepository(worktree.repository), worktree);
  if (!existsSync(worktree.path)) throw await removalError(anywhere, worktree);

  const checkout = await checkoutOf(anywhere, { cwd, worktree });
  const git = anywhere.inCheckout(checkout);
  await openFolders(checkout.root);
  if (await isUntouched(git, closing)) return { files: [], commit: base };
  await endSetUp(git, checkout, kept);
  const { tree, leftovers, dissolved } = await WorkingFiles.use(git, checkout, async (files) => {
    const dissolved = await dissolveInnerRepositories(files, checkout, closing);
    const whole = await files.read();
    const leftovers = await findLeftovers(files, checkout, { ...closing, tree: whole });
    return { tree: await withoutSetUp(git, checkout, whole), leftovers, dissolved };
  });

  const work = await commitFiles(git, checkout, closing, tree);
  const { commit, wentTo, restored, divergence, changes, untracked, privateFiles } = work;
  const { start, head, visits, publisher, uncommitted } = work;
  const files = [...new Set([...changes.map(({ path }) => path), ...(divergence?.paths ?? [])])];

  // Whatever branch the agent is on may be about to move. A lock can only be that of a git which was killed.
  await rm(join(checkout.gitDir, "HEAD.lock"), { force: true });
  if (head) await git.run("update-ref", "--no-deref", "-m", "checkout: off its branch", "HEAD", head);
  const { published, wanted, hasMore } = await publishWork(publisher, { commit, files, untracked });
  const withheld = published.withheld.filter((path) => !untracked.includes(path));
  const snapshot = personsBase === publisher.head ? undefined : personsBase;
  const refs = await ownRefsOf(git, { worktree, checkout }, { visits, snapshot, known: start?.refs });
  const abandoned = await nameAbandoned(git, worktree, { head, visits, refs, stashes: start?.stashes }, publisher);
  await publishRefs(git, refs, publisher);
  const { tip, spareBranch, note: displaced } = await moveBranch(git, checkout, worktree, wanted);
  const isNeeded = commit !== tip && (files.length > 0 || worktree.merges.length > 0);
  await setOwnRef(git, worktree, workRefOf(worktree), isNeeded ? commit : undefined);

  const discarded = discardedIn(changes, uncommitted).filter((path) => !untracked.includes(path));

  await writeNote(checkout, "leftovers", { paths: leftovers.paths });
  const keptBy = `A merge brings them, and so does \`git restore --source=${workRefOf(worktree)} -- FILE\``;
  const ofBranch = [
    withheld.length > 0 &&
      `The agent changed or copied files that the person has not committed, which no branch may publish. ${keptBy}: ${namesOf(withheld)}`,
    published.leaks.length > 0 &&
      `The agent put a secret in these files, so no branch has its changes to them. ${keptBy}: ${namesOf(published.leaks)}`,
    wanted &&
      published.mixed.length > 0 &&
      `The branch also has the person's uncommitted edits in files where the two overlap: ${namesOf(published.mixed)}`,
  ];
  const onBranches = [displaced, ...abandoned].filter(Boolean);
  const notes = [
    wentTo &&
      `The agent took files from the commit ${wentTo.slice(0, 12)}. Only what it changed from there counts as its work.`,
    restored &&
      `The agent restored files from another commit, and so took uncommitted changes away. That does not count as its work, and a merge keeps those changes: ${namesOf(restored)}`,
    discarded.length > 0 &&
      `The agent removed or undid all that is uncommitted of some files, and so will a merge. \`git restore --source=${base.slice(0, 12)} -- FILE\` brings one back: ${namesOf(discarded)}`,
    // A pool's worktree has no branch that the person could use.
    ...(worktree.isPooled ? [] : ofBranch),
    worktree.isPooled &&
      published.leaks.length > 0 &&
      `The agent put a secret in these files: ${namesOf(published.leaks)}`,
    untracked.length > 0 &&
      `The agent stopped tracking these files. A merge leaves them as they are: ${namesOf(untracked)}`,
    ...onBranches,
    worktree.isPooled &&
      onBranches.length > 0 &&
      "In a pool, such branches and stashes are deleted when the run stops or moves.",
    ...dissolved,
    ...leftovers.notes,
  ].filter((note): note is string => Boolean(note));
  return { files, commit, tip, spareBranch, untracked, divergence, privateFiles, hasMore, notes };
}

/** `wanted` is the tip for the work's branch, if it is to have one. `hasMore` says that the branch lacks some of it. */
export async function publishWork(
  publisher: Publisher,
  { commit, files, untracked }: { commit: string; files: string[]; untracked: string[] },
) {
  const published = await publisher.publish(commit);
  const offBranch = [...published.withheld, ...published.removed, ...published.leaks];
  const wanted = files.some((path) => !offBranch.includes(path)) ? published.tip : undefined;
  return { published, wanted, hasMore: offBranch.some((path) => !untracked.includes(path)) };
}

/** The files that `changes` take from their uncommitted state back to the committed one. */
function discardedIn(changes: Difference[], uncommitted: Difference[]): string[] {
  const committed = new Map(uncommitted.map(({ path, before }) => [path, before]));
  const kept = new Set(changes.map(({ after }) => after.object));
  return changes.flatMap(({ path, before, after }) => {
    const isUndone = committed.get(path)?.object === after.object && committed.get(path)?.mode === after.mode;
    const isMoved = after.mode === ABSENT && kept.has(before.object);
    return isUndone && !isMoved ? path : [];
  });
}

/** For a worktree that was never opened, or not since it was last closed. */
async function asLeft(git: Git, worktree: WorktreeState): Promise<Closed> {
  if (worktree.closed?.commit) {
    const { files, commit, tip, spareBranch, untracked, privateFiles, hasMore, notes } = worktree.closed;
    return { files, commit, tip, spareBranch, untracked, privateFiles, hasMore, notes };
  }
  const commit = await currentWork(git, worktree);
  const files = await pathsBetween(git, worktree.base, commit);
  return { files, commit, tip: files.length > 0 ? commit : undefined };
}

async function removalError(git: Git, worktree: WorktreeState): Promise<UsageError> {
  const gitDir = await readFile(openNoteOf(worktree), "utf8");
  const head = existsSync(gitDir) && (await objectOf(git.inRepository(gitDir), "HEAD"));
  return new UsageError(`Someone has removed that folder.${head ? ` Its last commit is ${head}.` : ""}`);
}
