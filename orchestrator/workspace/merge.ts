import { join, relative } from "node:path";
import { toEventFields } from "../../protocol/changes.ts";
import type { Draft, EventOf } from "../../protocol/events.ts";
import { PERSONS_FOLDER } from "../../state/changes.ts";
import type { RunState, WorktreeState } from "../../state/state.ts";
import { ownerOf } from "../../state/tree.ts";
import { UsageError } from "../../system/errors.ts";
import { realPath } from "../../system/real-path.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { applyChanges, finishChanges, Refusal, withRetries } from "./apply.ts";
import { ChangedMeanwhile } from "./apply-steps.ts";
import { currentWork } from "./branch.ts";
import { checkoutOf, type Workplace } from "./checkout.ts";
import type { ChangeRecorder } from "./checkpoints/recorder.ts";
import { fingerprintOf } from "./fingerprint.ts";
import type { Git } from "./git.ts";
import { type Marked, markConflicts, stillMarked } from "./markers.ts";
import { baseOf, lastMergeOf, mergeResolved } from "./merge-base.ts";
import { copyFiltered, MergeChanges } from "./merge-changes.ts";
import { SYNC_LABEL } from "./sync.ts";
import { overlay, pathsBetween } from "./trees.ts";
import { WorkingFiles } from "./working-files.ts";

/** Each is for one more file that git had overlooked, or that was saved in between. */
const MAX_READS = 4;

export interface MergeOrder {
  /** In the order in which they are merged. */
  worktrees: WorktreeState[];
  into: Workplace & { worktree?: WorktreeState };
  by: Merged["by"];
  /** Paths that it must not change. */
  frozen: string[];
  /** Whether a conflict is marked in the files, and not refused. */
  markers?: boolean;
  /** The call that asks for it, which takes effect once however often it is replayed. */
  toolCallId?: string;
  /** How far the lead's work is known to be merged, where the journal does not say. */
  mergedUpTo?: string;
  /** Sentences on what can be done about a conflict. */
  wayOut?(agent: string): string;
}

export type Merged = Draft<EventOf<"changes.merged">>;

interface Work {
  worktree: WorktreeState;
  into?: string;
  commit: string;
  base: string;
  theirs: string;
}

/**
 * Applies what agents have changed, each since its start or its last merge, to a workplace's files. The merge is made
 * among git's objects first, so a conflict changes nothing, and the same merge again changes nothing more.
 */
export async function mergeWorktrees(
  git: Git,
  writer: RunWriter,
  recorder: ChangeRecorder,
  order: MergeOrder,
  signal: AbortSignal,
): Promise<Merged[]> {
  const { state } = writer;
  const { into, by, frozen, toolCallId } = order;
  for (const intent of [...state.applying.values()])
    if (("into" in intent.outcome ? intent.outcome.into : undefined) === into.worktree?.branch)
      await finishChanges(writer, intent);
  const earlier =
    toolCallId && state.changes.find((each) => each.type === "changes.merged" && each.toolCallId === toolCallId);
  if (earlier) return [earlier as Merged];

  // An isolated run's own folder may not be here. Outside a repository, it has its checkpoints for one.
  const { checkpoints } = writer.paths;
  const top = state.isolation && !into.worktree ? state.isolation.root : undefined;
  const { gitDir, root } =
    top && order.worktrees[0]?.repository === checkpoints
      ? { gitDir: checkpoints, root: top }
      : await checkoutOf(git, top ? { cwd: top } : into);
  const works: Work[] = [];
  for (const worktree of order.worktrees) works.push(await workOf(git, state, worktree, order));
  const cwd = realPath(into.cwd);
  const project = join(cwd, relative(state.started.cwd, state.started.project));

  const mergeOnce = async (files: WorkingFiles): Promise<Merged[]> => {
    const { ours, trees, found } = await mergeIntoFiles(files, root, works, (work, tree) =>
      mergeWork(files.git, state, work, tree, order),
    );
    const changes = new MergeChanges(files, root, recorder.store, found);
    const outcomes: Merged[] = [];
    for (const [index, { worktree, commit }] of works.entries()) {
      const { tree, marked, unmarked } = trees[index] as Marked;
      const { transitions, skipped } = await changes.add(
        trees[index - 1]?.tree ?? ours,
        tree,
        worktree.closed?.privateFiles,
      );
      const named = transitions.map((each) => ({ ...each, path: relative(project, join(root, each.path)) }));
      const facts = { agent: worktree.agent, by, commit, toolCallId, into: into.worktree?.branch };
      const left = { skipped: orNone(skipped), marked: orNone(marked), unmarked: orNone(unmarked) };
      outcomes.push({ type: "changes.merged", ...facts, ...toEventFields(named), ...left });
    }
    const closed = frozen.map((path) => `${realPath(path)}/`);
    const barred = changes.all.find(({ path }) => closed.some((folder) => folder.startsWith(`${join(root, path)}/`)));
    if (barred) throw new UsageError(`The sandbox keeps ${shownName(barred.path)} read-only`);
    const folder = join(writer.paths.kept, `before-merge-${state.seq}`);
    const paths = await copyFiltered(
      files,
      root,
      ours,
      changes.all.map(({ path }) => path),
      folder,
    );
    const [first, ...later] = outcomes as [Merged, ...Merged[]];
    const outcome = { ...first, copied: paths.length > 0 ? { folder, paths } : undefined };
    const around = (apply: () => Promise<void>) => recorder.betweenScans(into.worktree?.agent ?? PERSONS_FOLDER, apply);
    await applyChanges(
      writer,
      { root, cwd, changes: changes.all, outcome, laterOutcomes: orNone(later), around },
      signal,
    );
    return [outcome, ...later];
  };

  const [only] = works.length === 1 ? works : [];
  const kept = only ? `The work is kept: \`git diff ${only.base} ${only.commit}\` shows it.` : "The work is kept.";
  return withRetries(() => WorkingFiles.use(git, { root, gitDir }, mergeOnce), kept);
}

const orNone = <Item>(items: Item[]) => (items.length > 0 ? items : undefined);

async function workOf(anywhere: Git, run: RunState, worktree: WorktreeState, order: MergeOrder): Promise<Work> {
  const git = anywhere.inRepository(worktree.repository);
  const into = order.into.worktree?.branch;
  const commit = await currentWork(anywhere, worktree);
  const noted = worktree.agent === "1" && order.mergedUpTo ? { seq: 0, commit: order.mergedUpTo } : undefined;
  const base = await baseOf(git, worktree, lastMergeOf(run, worktree, into) ?? noted);
  // The agent's folder still has the files that it only stopped tracking.
  const theirs = await overlay(git, commit, base, worktree.closed?.untracked ?? []);
  return { worktree, into, commit, base, theirs };
}

async function mergeWork(git: Git, run: RunState, work: Work, ours: string, order: MergeOrder): Promise<Marked> {
  const { agent, synced } = work.worktree;
  const merged = await mergeResolved(git, run, work, { ...work, ours });
  const unresolved = await stillMarked(git, work.theirs, [...(synced?.marked ?? [])], SYNC_LABEL);
  if (order.markers) {
    const result = await markConflicts(git, merged, { fallback: ours, labels: ["your files", ownerOf(agent)] });
    return { ...result, marked: [...new Set([...result.marked, ...unresolved])] };
  }
  if (unresolved.length > 0)
    throw new UsageError(
      `Agent ${agent} has yet to resolve the conflict markers of its sync in ${namesOf(unresolved)}`,
    );
  if (merged.conflicts.length === 0) return { tree: merged.tree, marked: [], unmarked: [] };
  const which = order.worktrees.length > 1 ? `The merge of ${ownerOf(agent)}` : "The merge";
  throw new Refusal(`${which} has a conflict in ${namesOf(merged.shown)}`, order.wayOut?.(agent));
}

/** The files as a tree, the tree after each work, and the fingerprints of all that those change. */
async function mergeIntoFiles(
  files: WorkingFiles,
  root: string,
  works: Work[],
  merge: (work: Work, tree: string) => Promise<Marked>,
) {
  const { git } = files;
  const wanted: string[][] = [];
  for (const { base, theirs } of works) wanted.push(await pathsBetween(git, base, theirs));
  // Also those that git has come to ignore here.
  let ours = await files.read(wanted.flat());
  for (let reads = 1; ; reads++) {
    const [trees, changed]: [Marked[], string[][]] = [[], []];
    for (const work of works) {
      const from = trees.at(-1)?.tree ?? ours;
      const result = await merge(work, from);
      trees.push(result);
      changed.push(await pathsBetween(git, from, result.tree));
    }
    const odd = changed.flat().filter((path) => !path.isWellFormed());
    if (odd.length > 0) throw new UsageError(`The merge cannot write a name that is not UTF-8: ${namesOf(odd)}`);

    // The fingerprints come first. If the files then still make the same tree, they are of what the merge was made for.
    const found = new Map(changed.flat().map((path) => [path, fingerprintOf(root, path)]));
    const checked = await files.read([...found.keys()]);
    const moved = (await pathsBetween(git, ours, checked)).find((path) => found.has(path));
    if (moved === undefined) return { ours, trees, found };
    if (reads === MAX_READS) throw new ChangedMeanwhile(moved);
    ours = checked;
  }
}
