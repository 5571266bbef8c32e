import type { Applied, MergeRequest, UndoRequest } from "../../protocol/changes.ts";
import { deliveredWork } from "../../state/changes.ts";
import { isLive } from "../../state/snapshot.ts";
import { NotApplied, UsageError } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { frozenFiles } from "../engine/agent/assignment.ts";
import { describeSync } from "../engine/delegation/child-work.ts";
import { checkClosed, mergeIntoProject, ownWorktreeOf } from "../engine/merge.ts";
import { loadSettings } from "../settings/load.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";
import { readRun, type ServiceContext } from "./context.ts";
import { takeOverAtHome, withWriter } from "./offline.ts";
import { untilReached } from "./reach.ts";
import { describeLoss, restoreForMerge } from "./restore.ts";
import { readMergeNote } from "./review.ts";

// Merges and undos that come from outside the run.

/** A second one in this process would take the first for a supervisor. */
const turns = new KeyedMutex();

export function mergeRun(
  context: ServiceContext,
  id: string,
  request: MergeRequest,
  isClient: boolean,
): Promise<Applied> {
  const merge = async (writer: RunWriter, workspace: Workspace) => {
    const { state, paths } = writer;
    const mergedUpTo = readMergeNote(paths);
    const lost = await restoreForMerge(context, writer, workspace);
    const wanted = request.agent === undefined ? deliveredWork(state).map(({ agent }) => agent) : [request.agent];
    const needed = lost.filter(({ agent }) => wanted.includes(agent));
    if (needed.length > 0) throw new UsageError(needed.map(describeLoss).join("\n"));
    if (!isClient) return mergeIntoProject({ state, workspace }, request, { mergedUpTo });
    const { cwd, flags } = state.started;
    // The agent that a pool's run names may be only in the settings that were sent.
    const frozen = frozenFiles(await loadSettings({ cwd, flags: state.pool ? {} : flags, env: context.env }), state);
    if (state.pool)
      frozen.push(...(await (await import("./pool/sent-settings.ts")).findRestrictions(context, state)).frozen);
    const wayOut = () =>
      "`sync` it to get the conflict markers into its worktree, `send` it a message to resolve them, and merge again.";
    return mergeIntoProject({ state, workspace, alias: id }, request, { mergedUpTo, frozen, by: "agent", wayOut });
  };
  return whenHeld(context, id, merge, async () => {
    if (isClient) return refuseWhileAtWork(context, id, isClient);
    const answer = await context.store.merge(id, request);
    if (answer && "refusal" in answer) throw new NotApplied(answer.refusal);
    return answer?.applied;
  });
}

export function undoRun(
  context: ServiceContext,
  id: string,
  request: UndoRequest,
  isClient: boolean,
): Promise<Applied> {
  const undo = (_: RunWriter, workspace: Workspace) =>
    workspace.undo({ ...request, by: isClient ? "agent" : "person" });
  return whenHeld(context, id, undo, () => refuseWhileAtWork(context, id, isClient));
}

/** Brings the lead's worktree up to the project's files, for an MCP client. */
export function syncRun(context: ServiceContext, id: string): Promise<string> {
  const sync = async (writer: RunWriter, workspace: Workspace) => {
    const { state } = writer;
    if (state.pool) await restoreForMerge(context, writer, workspace);
    const worktree = ownWorktreeOf({ state, alias: id }, "1");
    checkClosed({ state, alias: id }, worktree);
    return describeSync(await workspace.sync({ worktree, from: { cwd: state.started.cwd } }), id);
  };
  return whenHeld(context, id, sync, () => refuseWhileAtWork(context, id, true));
}

/** Does `work` as the run's writer. While someone else is that, it asks `otherwise`, and tries again if that gives nothing. */
export function whenHeld<Result>(
  context: ServiceContext,
  id: string,
  work: (writer: RunWriter, workspace: Workspace) => Promise<Result>,
  otherwise: () => Promise<Result | undefined>,
): Promise<Result> {
  const held = async (writer: RunWriter) => {
    await takeOverAtHome(context, writer);
    return work(writer, new Workspace(writer, context.env));
  };
  return turns.runExclusive(id, async () => {
    const result = await untilReached(async () => (await withWriter(context, id, held)) ?? otherwise());
    if (result !== undefined) return result;
    throw new UsageError(`Another process holds run ${id}, so nothing was changed. Try again once that has ended.`);
  });
}

/** A task whose lead has ended is about to end too, and is waited for. */
async function refuseWhileAtWork(context: ServiceContext, id: string, isClient: boolean): Promise<undefined> {
  const snapshot = await readRun(context, id);
  const { plan, topLevel } = snapshot.run;
  if (!isLive(snapshot) || (plan.kind === "task" && topLevel[0]?.ended)) return undefined;
  throw new UsageError(
    isClient
      ? `Agent ${id} is still at work. Wait for it first.`
      : `Agents of run ${id} are still at work, so nothing was changed. Wait for them, or first: brood suspend ${id}`,
  );
}
