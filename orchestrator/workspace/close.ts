import { existsSync, lstatSync } from "node:fs";
import { join } from "node:path";
import type { Draft, EventOf } from "../../protocol/events.ts";
import type { WorktreeState } from "../state/state.ts";
import { branchRefOf, currentWork, Publisher, setOwnRef, tipOf, workRefOf } from "./branch.ts";
import { checkoutOf, openNoteOf } from "./checkout.ts";
import { bytesOf, type Checkout, type Git } from "./git.ts";
import { dissolveInnerRepositories, findLeftovers, openFolders } from "./leftovers.ts";
import { namesOf } from "./names.ts";
import { readNote, writeNote } from "./notes.ts";
import { type Folders, stashesOf } from "./open.ts";
import { endSetUp, withoutSetUp } from "./set-up.ts";
import { ABSENT, differences, isAncestor } from "./trees.ts";
import { commitWork, sortVisits, type Visit, visitsOf } from "./work.ts";
import { WorkingFiles } from "./working-files.ts";

type Closed = Omit<Draft<EventOf<"worktree.closed">>, "type" | "agent">;

export interface Closing extends Folders {
  /** The base of the outermost worktree that this one descends from, which was made from the person's own folder. */
  personsBase: string;
  message: string;
  /** The real paths of the files that `write` and `edit` changed. */
  written: string[];
}

/** Commits a worktree's work and sets its refs. The folder is left, so that a crash before the record loses nothing. */
export async function commitWorktree(anywhere: Git, closing: Closing): Promise<Closed> {
  const { worktree, kept, message, written } = closing;
  const { base, cwd } = worktree;
  if (!existsSync(openNoteOf(worktree))) return asLeft(anywhere.inRepository(worktree.repository), worktree);

  const checkout = await checkoutOf(anywhere, { cwd, worktree });
  const git = anywhere.inCheckout(checkout);
  await openFolders(checkout.root);
  await endSetUp(git, checkout);
  const { tree, leftovers, dissolved } = await WorkingFiles.use(git, checkout, async (files) => ({
    dissolved: await dissolveInnerRepositories(files, checkout, kept),
    tree: await withoutSetUp(git, checkout, await files.read()),
    leftovers: await findLeftovers(files, checkout, kept, written),
  }));

  const start = await readNote(checkout, "start");
  const head = await git.ask("rev-parse", "--verify", "--quiet", "HEAD");
  const visits = await visitsOf(git, checkout);
  const { commit, wentTo, divergence } = await commitWork(git, {
    base,
    start: start?.commit ?? base,
    head,
    tree,
    visits,
    message,
  });
  const changes = await differences(git, base, commit);
  const files = [...new Set([...changes.map(({ path }) => path), ...(divergence?.paths ?? [])])];

  // Whatever branch the agent is on may be about to move.
  if (head) await git.run("update-ref", "--no-deref", "-m", "checkout: off its branch", "HEAD", head);
  const publisher = await Publisher.for(git, closing.personsBase);
  const published = (await publisher?.publish(commit)) ?? { tip: commit, withheld: [], mixed: [] };
  const { withheld, mixed } = published;
  const tip = files.some((path) => !withheld.includes(path)) ? published.tip : undefined;
  const elsewhere = await workElsewhere(git, worktree, { head, visits, stashes: start?.stashes }, publisher);
  await publisher?.publishBranches(branchRefOf(worktree).slice(0, -worktree.agent.length));
  const isNeeded = commit !== tip && (files.length > 0 || worktree.merges.length > 0);
  await setOwnRef(git, worktree, workRefOf(worktree), isNeeded ? commit : undefined);
  const displaced = await moveBranch(git, checkout, worktree, tip);

  await writeNote(checkout, "leftovers", { paths: leftovers.paths });
  const notes = [
    wentTo && `It went to the commit ${wentTo.slice(0, 12)}. Only what it changed from there counts as its work.`,
    withheld.length > 0 &&
      `It changed files that the person has not committed, which no branch may publish. A merge brings them, and so does \`git restore --source=${workRefOf(worktree)} -- FILE\`: ${namesOf(withheld)}`,
    tip &&
      mixed.length > 0 &&
      `The branch also has the person's uncommitted edits in files where the two overlap: ${namesOf(mixed)}`,
    ...[displaced, ...elsewhere, ...dissolved, ...leftovers.notes],
  ].filter((note): note is string => Boolean(note));
  const added = changes.flatMap(({ path, before }) => (before.mode === ABSENT ? path : []));
  const privateFiles = [...added.filter((path) => isPrivate(checkout, path)), ...(worktree.closed?.privateFiles ?? [])];
  return {
    files,
    commit,
    tip,
    divergence,
    privateFiles: [...new Set(privateFiles)],
    hasMore: withheld.length > 0,
    notes,
  };
}

/** For a worktree that was never opened, or not since it was last closed. */
async function asLeft(git: Git, worktree: WorktreeState): Promise<Closed> {
  if (worktree.closed?.commit) {
    const { files, commit, tip, privateFiles, hasMore, notes } = worktree.closed;
    return { files, commit, tip, privateFiles, hasMore, notes };
  }
  const commit = await currentWork(git, worktree);
  const files = (await differences(git, worktree.base, commit)).map(({ path }) => path);
  return { files, commit, tip: files.length > 0 ? commit : undefined };
}

/** Returns a note if someone else had moved the branch while the agent worked. Their commits then get a branch of their own. */
async function moveBranch(git: Git, checkout: Checkout, worktree: WorktreeState, tip: string | undefined) {
  const [start, old] = [await readNote(checkout, "start"), await tipOf(git, worktree)];
  const isForeign = start && old && !start.tips.includes(old) && !(tip && (await isAncestor(git, old, tip)));
  const spare = `${worktree.branch}-${old?.slice(0, 8)}`;
  if (isForeign) await setOwnRef(git, worktree, `refs/heads/${spare}`, old);
  if (start && tip) await writeNote(checkout, "start", { ...start, tips: [...start.tips, tip] });
  await setOwnRef(git, worktree, branchRefOf(worktree), tip);
  return isForeign && `Commits that were put on its branch meanwhile are now on ${spare}.`;
}

/** Notes on what the agent committed or stashed and then walked away from. */
async function workElsewhere(
  git: Git,
  worktree: WorktreeState,
  { head, visits, stashes }: { head?: string; visits: Visit[]; stashes?: string[] },
  publisher: Publisher | undefined,
): Promise<string[]> {
  const made = sortVisits(visits).made.filter((commit) => commit !== visits[0]?.commit);
  const left = visits.filter(
    ({ commit }, index) => made.includes(commit) && visits[index + 1]?.action.startsWith("checkout:"),
  );
  const branches = new Set<string>();
  for (const commit of new Set(left.map((visit) => visit.commit))) {
    if (head && (await isAncestor(git, commit, head))) continue;
    const [holder] = await git.lines("for-each-ref", "--format=%(refname:short)", "--contains", commit, "refs/heads");
    const branch = holder ?? `${worktree.branch}-${commit.slice(0, 8)}`;
    if (!holder)
      await setOwnRef(git, worktree, `refs/heads/${branch}`, (await publisher?.publish(commit))?.tip ?? commit);
    branches.add(branch);
  }
  const stashed = (stashes ? await stashesOf(git) : [])
    .filter((stash) => !stashes?.includes(stash) && visits.some(({ commit }) => stash.includes(commit)))
    .map((stash) => stash.slice(0, 12));
  return [
    ...(branches.size > 0 ? [`It left commits that no merge brings, on: ${namesOf([...branches])}`] : []),
    ...(stashed.length > 0
      ? [
          `Changes were stashed while it worked, and no merge brings them. \`git stash show -p ID\` shows each: ${namesOf(stashed)}`,
        ]
      : []),
  ];
}

/** Git keeps no more of a mode than whether the file is a program. */
function isPrivate({ root }: Checkout, path: string): boolean {
  const stats = lstatSync(bytesOf(join(root, path)), { throwIfNoEntry: false });
  return stats?.isFile() === true && (stats.mode & 0o077) === 0;
}
