import { Check } from "typebox/schema";
import { type Applied, MergeRequest } from "../../protocol/changes.ts";
import type { ControlMethods } from "../../protocol/control.ts";
import { deliveredWork, hasLanded, unmergedWork } from "../../state/changes.ts";
import type { AgentState, RunState, WorktreeState } from "../../state/state.ts";
import { findAgent, ownerOf, subjectOf, usersOf, worktreeNamed, worktreeOf } from "../../state/tree.ts";
import { NotApplied, PartlyApplied, UsageError } from "../../system/errors.ts";
import { formatList } from "../../system/text/list.ts";
import { namesOf } from "../../system/text/names.ts";
import { shownName } from "../../system/text/shown-name.ts";
import type { Merged, MergeOrder } from "../workspace/merge.ts";
import type { Workspace } from "../workspace/workspace.ts";
import type { Run } from "./run.ts";

interface MergeContext {
  state: RunState;
  workspace: Workspace;
  signal?: AbortSignal;
  /** What the reader calls the agent, if not by its id. */
  alias?: string;
}

/** Throws unless a worktree's work is committed, and nobody works there. */
export function checkClosed({ state, alias }: Omit<MergeContext, "workspace">, worktree: WorktreeState): void {
  const id = alias ?? worktree.agent;
  if (worktree === state.sharedWorktree && worktree.files) return;
  const busy = usersOf(state, worktree).find(({ ended }) => !ended);
  const remedy = state.ended ? "The run is suspended: resume it, or abort that agent." : "Wait for it first.";
  if (busy) throw new UsageError(`Agent ${busy.worktree ? id : busy.id} is still at work. ${remedy}`);
  if (!worktree.files) throw new UsageError(`The work of agent ${id} in ${worktree.path} could not be committed.`);
}

/** Merges worktrees, all or none, and says what that did. */
export async function mergeWork(context: MergeContext, order: MergeOrder): Promise<Applied> {
  for (const worktree of order.worktrees) checkClosed(context, worktree);
  const worktrees = order.worktrees.filter(
    ({ files, merges }) => files?.length || merges.length > 0 || order.mergedUpTo,
  );
  const before = new Map(worktrees.map(({ agent, merges }) => [agent, merges.at(-1)?.commit ?? order.mergedUpTo]));
  const outcomes = worktrees.length > 0 ? await context.workspace.merge({ ...order, worktrees }, context.signal) : [];
  const byAgent = new Map(outcomes.map((outcome) => [outcome.agent, outcome]));
  const lines = order.worktrees.flatMap((worktree) => {
    const { agent, closed, merges, synced } = worktree;
    const isPartUndone = merges.some(({ seq }) => seq < (synced?.seq ?? 0) && context.state.undone.has(seq));
    const undone = `What was merged of it before its sync has been undone, and no merge brings that. This does: brood undo ${context.state.id} ${agent} --redo`;
    const [id, merged, notes] = [context.alias ?? agent, byAgent.get(agent), closed?.notes ?? []];
    const nothing = `${subjectOf(id)} ${notes.length > 0 ? "left nothing to merge" : "changed nothing"}.`;
    return [
      ...(merged ? describeMerge(id, merged, before.get(agent)) : [nothing]),
      ...(isPartUndone ? [undone] : []),
      ...notes,
    ];
  });
  return { files: outcomes.flatMap(({ files }) => files), message: lines.join("\n") };
}

function describeMerge(id: string, merged: Merged, earlier: string | undefined): string[] {
  const { files, by, commit, skipped, copied, marked, unmarked } = merged;
  const names = files.map(({ path }) => shownName(path));
  const nothing =
    earlier === commit
      ? `${subjectOf(id)} has nothing new since its last merge, so none of your files was changed.`
      : `Merging ${ownerOf(id)} changed none of your files.`;
  return [
    formatList(
      `Merged ${ownerOf(id)} into your files, with no commit`,
      names,
      by === "person" ? names.length : undefined,
    ) || nothing,
    marked && `These files have conflict markers, for you to resolve: ${namesOf(marked)}`,
    unmarked &&
      `Not merged, as a conflict that no marker can show. \`git show ${commit.slice(0, 12)}:FILE\` gives the agent's version, if it has one: ${namesOf(unmarked)}`,
    skipped &&
      `Not merged, as a submodule or a removal outside the sparse checkout: ${namesOf(skipped)}. Use git for these.`,
    copied &&
      `A git filter kept part of these files out of the merge. Their old content is in ${copied.folder}: ${namesOf(copied.paths)}`,
  ].filter((line): line is string => Boolean(line));
}

/** The worktrees that a person's merge takes, in order, and sentences on those that it leaves. Throws if there is none. */
export function chooseWork(context: Omit<MergeContext, "workspace">, agent?: string, { toBranch = false } = {}) {
  if (agent !== undefined) return { worktrees: [ownWorktreeOf(context, agent)], left: [] };
  const { state } = context;
  const isWhole = (worktree: WorktreeState) =>
    usersOf(state, worktree).every(({ parent, ended }) => parent || ended?.status === "succeeded");
  // An imported run's shared worktree is merged as it is, as if its agents had worked here. No commit takes half of it.
  const worktrees = deliveredWork(state).filter((worktree) => !toBranch || isWhole(worktree));
  const others = unmergedWork(state).flatMap((each) => (worktrees.includes(each) ? [] : each.agent));
  const idsOf = (isWanted: (agent: AgentState) => unknown) => state.topLevel.filter(isWanted).map(({ id }) => id);
  const busy = idsOf(({ ended, isIsolated }) => (isIsolated || toBranch) && !ended);
  // A branch is taken for the whole of a run, so it also accounts for the tasks that have no work to bring.
  const isNamedOrLanded = ({ id, worktree }: AgentState) => others.includes(id) || (worktree && hasLanded(worktree));
  const failed = idsOf(
    (agent) => toBranch && agent.ended && agent.ended.status !== "succeeded" && !isNamedOrLanded(agent),
  );
  const inPlace = idsOf((agent) => toBranch && agent.ended?.status === "succeeded" && !worktreeOf(agent));
  const unstarted = toBranch && state.plan.kind === "batch" ? state.plan.jobs.length - state.topLevel.length : 0;
  const left = [
    others.length > 0 &&
      `Not taken, as a child's work or that of an agent that did not succeed: ${namesOf(others)}. To merge one: brood merge ${state.id} ${others[0]}${toBranch ? " --branch NAME" : ""}`,
    failed.length > 0 && `Not taken, as not succeeded: ${namesOf(failed)}.`,
    busy.length > 0 && `Not taken, as not finished: ${namesOf(busy)}.`,
    unstarted > 0 && `Not taken, as not started: ${unstarted} of the batch's tasks.`,
    inPlace.length > 0 && `Not taken, as having worked in your own files and in no worktree: ${namesOf(inPlace)}.`,
  ].filter((line) => line !== false);
  if (worktrees.length === 0)
    throw new UsageError([`No top-level agent of run ${state.id} has succeeded in a worktree.`, ...left].join("\n"));
  return { worktrees, left };
}

/** Merges into the person's own files, as they or an MCP client ask. */
export async function mergeIntoProject(
  context: MergeContext,
  { agent, markers }: MergeRequest,
  given: Partial<MergeOrder> = {},
): Promise<Applied> {
  const { state } = context;
  const { worktrees, left } = chooseWork(context, agent);
  const wayOut = () =>
    `To have the conflicts marked in your files: ${["brood merge", state.id, agent, "--markers"].filter(Boolean).join(" ")}`;
  const order = { worktrees, into: { cwd: state.started.cwd }, by: "person" as const, frozen: [], markers, wayOut };
  const { files, message } = await mergeWork(context, { ...order, ...given });
  return { files, message: [message, ...left].join("\n") };
}

export function ownWorktreeOf({ state, alias }: Omit<MergeContext, "workspace">, id: string): WorktreeState {
  const own = worktreeNamed(state, id);
  if (own) return own;
  const agent = findAgent(state, id);
  const shared = worktreeOf(agent);
  // All that is in a task's shared worktree is the work of its lead.
  if (shared && !agent.parent && state.plan.kind === "task") return shared;
  const where = shared ? `in that of ${ownerOf(shared.agent)}` : "on the project's files directly";
  if (agent.isIsolated) throw new UsageError(`Agent ${alias ?? id} has not got its worktree yet.`);
  throw new UsageError(`Agent ${alias ?? id} has no worktree: it works ${where}.`);
}

/** A person's merge while other agents work on. A refusal is data, since its kind would not cross the socket. */
export async function mergeWhileLive(
  { writer, workspace }: Run,
  request: MergeRequest,
): ReturnType<ControlMethods["merge"]> {
  if (!Check(MergeRequest, request)) throw new UsageError("That is not a merge that this run knows.");
  try {
    const applied = await mergeIntoProject({ state: writer.state, workspace }, request);
    await writer.written();
    return { applied };
  } catch (error) {
    if (workspace.isStopped && !(error instanceof PartlyApplied)) return null;
    if (error instanceof NotApplied || error instanceof PartlyApplied) return { refusal: error.message };
    throw error;
  }
}
