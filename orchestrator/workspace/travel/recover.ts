import { existsSync } from "node:fs";
import { isKept, UNKEPT, type Version } from "../../../protocol/changes.ts";
import { describeGaps } from "../../../state/change-notes.ts";
import { folderOf, transitionsOf } from "../../../state/changes.ts";
import type { RunState, WorktreeState } from "../../../state/state.ts";
import { ownerOf, usersOf, worktreesOf } from "../../../state/tree.ts";
import { namesOf } from "../../../system/text/names.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { openNoteOf } from "../checkout.ts";
import { Extras } from "../checkpoints/extras.ts";
import { folderNamed, fromRoot } from "../checkpoints/folder.ts";
import { ignoredBy, isRuleFile } from "../checkpoints/ignore-rules.ts";
import type { ChangeRecorder } from "../checkpoints/recorder.ts";
import type { CheckpointStore } from "../checkpoints/store.ts";
import { isInReach, isPrivate } from "../checkpoints/versions.ts";
import { publishWork } from "../close.ts";
import { commitMessageOf } from "../closing.ts";
import type { Git } from "../git.ts";
import { Publisher } from "../publisher.ts";
import { undoSetUp } from "../set-up.ts";
import { ABSENT, commitOn, differences, entriesOf, SUBMODULE, treeOf } from "../trees.ts";
import { copyCommits } from "./commits.ts";
import { borrowing } from "./objects.ts";
import { withVersions } from "./with-versions.ts";

// The open worktrees of a pool's run. Their folders stay behind on a machine, and their checkpoints go on.

/** As a supervisor stops: also takes in what no call is on record for, such as the work of a workflow's own code. */
export async function saveOpenWorktrees({ state }: RunWriter, recorder: () => Promise<ChangeRecorder>): Promise<void> {
  const open = worktreesOf(state).filter((worktree) => !worktree.files && existsSync(openNoteOf(worktree)));
  for (const { agent } of open) await (await recorder()).takeCheckpoint(agent, agent);
}

/**
 * For a run that has just moved: gives its repository its commits, and closes each worktree that was open with what the
 * checkpoints have of it. A resume opens those again. Resolves to sentences on what is lost.
 */
export async function recoverWorktrees(anywhere: Git, store: CheckpointStore, writer: RunWriter): Promise<string[]> {
  const { state } = writer;
  const repository = state.pool?.repository ?? store.folder;
  await copyCommits(anywhere, state, { from: store.folder, to: repository });
  const git = anywhere.inRepository(repository);
  const losses: string[] = [];
  for (const worktree of worktreesOf(state).filter((each) => !each.files && !existsSync(openNoteOf(each)))) {
    const { agent, base, closed } = worktree;
    if (isWorkedIn(state, worktree)) {
      const recovered = await recover(git, store, writer, worktree);
      writer.record({ type: "worktree.closed", agent, ...recovered, isRecovered: true });
      losses.push(...recovered.notes.map((note) => `In the work of ${ownerOf(agent)}: ${note}`));
    } else if (closed || worktree === state.sharedWorktree) {
      const { commit = base, files = [], tip, hasMore, untracked, privateFiles, notes } = closed ?? {};
      const asLeft = { commit, files, tip, hasMore, untracked, privateFiles, notes };
      writer.record({ type: "worktree.closed", agent, ...asLeft, isRecovered: true });
    }
  }
  if (repository !== store.folder && !state.pool?.checkout) await setBranches(git, state);
  return losses;
}

/** Since it was last opened. */
const isWorkedIn = (run: RunState, worktree: WorktreeState) =>
  run.folders.has(worktree.agent) || worktree.prepared !== undefined || gapsIn(run, worktree).length > 0;

async function recover(git: Git, store: CheckpointStore, writer: RunWriter, worktree: WorktreeState) {
  const { state } = writer;
  const { base, personsBase, closed } = worktree;
  const start = closed?.commit ?? base;
  const { tree, privateFiles, notes } = await readWork(git, store, state, worktree, await treeOf(git, start));
  const commit = await commitOn(git, start, tree, commitMessageOf(writer, worktree));
  const changes = await differences(git, base, commit);
  const added = new Set(changes.flatMap(({ path, before }) => (before.mode === ABSENT ? path : [])));
  const files = changes.map(({ path }) => path);
  // One that nobody will open again is to end with its branch.
  const isOver = worktree !== state.sharedWorktree && usersOf(state, worktree).every((user) => user.pendingOutcome);
  const publisher = isOver && (await Publisher.for(git, personsBase, [commit], writer.secrets));
  const published = publisher ? await publishWork(publisher, { commit, files, untracked: [] }) : undefined;
  return {
    commit,
    files,
    tip: published?.wanted,
    privateFiles: [...new Set([...privateFiles, ...(closed?.privateFiles ?? [])])].filter((path) => added.has(path)),
    notes,
  };
}

/** On a machine, where an agent or a workflow may use the branches that it has been told of. */
async function setBranches(git: Git, run: RunState): Promise<void> {
  const steps = worktreesOf(run).flatMap(({ branch, closed }) =>
    closed?.tip ? `update refs/heads/${branch} ${closed.tip}\n` : [],
  );
  if (steps.length > 0) await git.feed(steps.join(""), "update-ref", "--stdin");
}

/** `start` is the tree that it was opened with. */
async function readWork(git: Git, store: CheckpointStore, run: RunState, worktree: WorktreeState, start: string) {
  const { prepared } = worktree;
  // Until `worktreeSetup` has ended, all that is new is its doing.
  if (prepared && !prepared.after) return { tree: prepared.before, privateFiles: [], notes: [] };
  const { versions, recorded } = await readVersions(borrowing(git, store.folder), store, run, worktree, start);
  const { kept = [], unkept = [] } = Object.groupBy(versions, ([, version]) => (isKept(version) ? "kept" : "unkept"));
  // As at a closing, git ignores what the work's own rules say.
  const ruleFiles = kept.filter(([path]) => isRuleFile(path));
  const rules = (await withVersions(git, store, start, ruleFiles)).tree;
  const unexplained = kept.flatMap(([path]) => (recorded.has(path) ? [] : path));
  const uncovered =
    prepared?.after && rules !== start ? await uncoveredOf(git, prepared.after, unexplained) : new Set<string>();
  const taken = kept.filter(([path]) => !uncovered.has(path));
  const { tree, refused } = await withVersions(git, store, start, taken, rules);
  const [large, ignored] = [unkept.map(([path]) => path), refused.filter((path) => recorded.has(path))];
  const notes = [
    large.length > 0 &&
      `Changes to these files were lost with a machine, as they are over 32 MB or unreadable: ${namesOf(large)}`,
    ignored.length > 0 &&
      `These files stayed behind on a machine, as git ignores them or cannot take them: ${namesOf(ignored)}`,
    uncovered.size > 0 &&
      `These files stayed behind on a machine, as git ignored them at first and worktreeSetup may have made them: ${namesOf([...uncovered])}`,
    ...gapsIn(run, worktree).map((gap) => `Changes may have been lost with a machine. ${gap}`),
  ];
  return {
    tree: prepared?.after ? await undoSetUp(git, tree, { ...prepared, after: prepared.after }) : tree,
    privateFiles: kept.flatMap(([path, version]) => (isPrivate(version) ? path : [])),
    notes: notes.filter((note) => note !== false),
  };
}

/** Those of `paths` that were ignored after the set-up, as a copy of a machine's .env would be. */
async function uncoveredOf(git: Git, afterSetUp: string, paths: string[]): Promise<Set<string>> {
  const ignored = await ignoredBy(git, afterSetUp, paths);
  for (const [path] of await entriesOf(git, afterSetUp, (path) => ignored.has(path))) ignored.delete(path);
  return ignored;
}

/** By path from its top: the files that may differ from `start`, as last seen. `recorded` are those that a call changed. */
async function readVersions(git: Git, store: CheckpointStore, run: RunState, worktree: WorktreeState, start: string) {
  const { agent, closed } = worktree;
  const folder = folderNamed(run, agent);
  const changes = run.changes.filter((change) => change.seq > (closed?.seq ?? 0) && folderOf(change) === agent);
  const recorded = new Map(changes.flatMap(transitionsOf).map(({ path, after }) => [fromRoot(folder, path), after]));
  const { latest, known = [] } = run.folders.get(agent) ?? {};
  const versions = new Map<string, Version>(latest?.checkpoint ? [] : recorded);
  if (latest?.checkpoint) {
    const extras = Extras.parse(await store.read(latest.checkpoint.extras));
    for (const { path, before, after } of await differences(git, start, latest.checkpoint.tree))
      if (before.mode !== SUBMODULE) versions.set(path, extras.versionAt(path, after));
    // A checkpoint has no content of these, so one that it started with counts as changed only if a call did that.
    const unkept = new Set(extras.unkeptPaths);
    const old = new Map(unkept.size > 0 ? await entriesOf(git, start, (path) => unkept.has(path)) : []);
    for (const path of unkept)
      if (old.has(path) && !recorded.has(path)) versions.delete(path);
      else versions.set(path, UNKEPT);
  }
  for (const [path, version] of known)
    if (isKept(version) || recorded.has(fromRoot(folder, path))) versions.set(fromRoot(folder, path), version);
  return { versions: [...versions].filter(([path]) => isInReach(path)), recorded };
}

/** What its calls changed unseen, unless a later checkpoint has that. */
function gapsIn(run: RunState, { agent, closed }: WorktreeState): string[] {
  const latest = run.folders.get(agent)?.latest;
  const since = (latest?.checkpoint ? latest.seq : closed?.seq) ?? 0;
  return describeGaps(run, undefined, (folder, seq) => folder === agent && seq > since);
}
