import type { Command } from "../../protocol/control.ts";
import { isOwedResume, nextResumeOf } from "../../state/keep-alive.ts";
import { messageOf } from "../../system/errors.ts";
import { endAgent, endSharedWork } from "../engine/agent/end.ts";
import { checkUnfinished, commandToEvent } from "../engine/commands.ts";
import { ABORTED, outcomeOf } from "../engine/plans/outcome.ts";
import { reasonFor } from "../engine/suspension.ts";
import { takeOver } from "../engine/take-over.ts";
import { withoutKeys } from "../settings/models/provider-keys.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";
import { poolOf, type ServiceContext } from "./context.ts";
import { exportEnded } from "./export-spans.ts";
import { notifyOffline } from "./notify/offline.ts";
import { restoreWork } from "./restore.ts";
import { secretsFor } from "./secrets.ts";
import { describeStart } from "./start-event.ts";

// What can be done to a run that has no supervisor, by holding it for a moment.

/** Resolves to undefined when someone else holds the run. Whoever ends a span exports it, so this does too. */
export async function withWriter<Result>(
  context: ServiceContext,
  id: string,
  work: (writer: RunWriter) => Promise<Result>,
): Promise<Result | undefined> {
  const writer = await context.store.acquire(id);
  if (!writer) return undefined;
  const after = writer.state.seq;
  let upTo: number | undefined;
  writer.on("event", (event) => {
    if (event.type === "run.ended") upTo = event.seq;
  });
  try {
    const result = await work(writer);
    await dismissIdleWatchdog(context, writer);
    return result;
  } finally {
    const pool = await poolOf(context, id);
    if (pool) await (await import("./pool/deliver-from-here.ts")).deliverFromHere(context, pool, writer, after);
    await writer.close();
    if (upTo !== undefined && !pool)
      await Promise.all([exportEnded(context, id, { after, upTo }), notifyOffline(context, writer, after)]);
  }
}

/** For work on the person's files. A pool's run comes to the checkout that the person is in. */
export async function takeOverAtHome(context: ServiceContext, writer: RunWriter): Promise<void> {
  const { pool } = writer.state;
  if (pool) await (await import("./pool/move.ts")).moveToCheckout(context, writer, pool.start);
  await takeOver(writer, context.env);
}

/** For work on the run's own files, which for a pool's run needs no checkout. */
export async function fetchOwnFiles(context: ServiceContext, writer: RunWriter): Promise<void> {
  if (writer.state.pool) await (await import("./pool/move.ts")).moveToReplica(context, writer);
}

/** As after a suspend or an abort in its wait. */
async function dismissIdleWatchdog({ store }: ServiceContext, writer: RunWriter): Promise<void> {
  if (!writer.state.keepAlive || !writer.state.ended || nextResumeOf(writer.state)) return;
  await writer.written();
  await store.setWatchdog(writer.id, undefined);
}

/** For what no terminal is there to show. Nothing is recorded if someone else holds the run. */
export async function recordWarning(context: ServiceContext, id: string, message: string): Promise<void> {
  await withWriter(context, id, async (writer) => {
    writer.secrets = await secretsFor(context, writer.state);
    writer.warnOnce({ message });
  });
}

export function commandOffline(context: ServiceContext, id: string, command: Command): Promise<boolean | undefined> {
  return withWriter(context, id, async (writer) => {
    writer.secrets = await secretsFor(context, writer.state);
    if (command.action === "suspend") {
      checkUnfinished(writer.state);
      // Neither a watchdog nor `resume --all` may undo it.
      if (isOwedResume(writer.state))
        writer.record({ type: "resume.cancelled", ...(writer.state.keepAlive && reasonFor(command)) });
      await takeOver(writer, context.env);
      return true;
    }
    // Only while its approval is still open does the journal show that a call never ran, and so may run.
    if (command.action === "answer") await takeOver(writer, context.env);
    const event = commandToEvent(command, writer.state);
    if (command.action === "abort") await fetchOwnFiles(context, writer);
    writer.record(event);
    if (command.action === "abort") await endDecided(writer, context.env);
    return true;
  });
}

/** Ends the agents whose outcome is decided, as by an abort, and the run if that decides it. */
export async function endDecided(writer: RunWriter, env: NodeJS.ProcessEnv): Promise<void> {
  const { state } = writer;
  await takeOver(writer, env);
  const { cause, message, signal } = state.ended ?? {};
  const { seq, time, run, plan, pool, isModelGiven, ...kept } = state.started;
  const started = {
    ...kept,
    offline: true,
    ...(await describeStart(kept.cwd, withoutKeys(env, kept.keyVariables ?? []))),
  };
  writer.record(started);
  const workspace = new Workspace(writer, env);
  await endDecidedAgents(writer, workspace);
  const leadEnded = state.plan.kind === "task" && state.topLevel[0]?.ended;
  const outcome = state.aborting
    ? ABORTED
    : leadEnded
      ? outcomeOf(leadEnded)
      : { status: "suspended" as const, cause, message, signal };
  const final = await endSharedWork(writer, workspace, outcome);
  writer.record({ type: "run.ended", span: started.span, ...final, keeper: state.keeper, usage: state.usage });
}

/** For a run that has been taken over, and whose start is open. */
export async function endDecidedAgents(writer: RunWriter, workspace: Workspace): Promise<void> {
  // A worktree that has lost its files would be closed as one that changed nothing. Nothing here may stop an abort.
  const options = { allowMissing: true, isResume: true };
  const notes = await restoreWork(writer, workspace, options).catch((error) => [messageOf(error)]);
  for (const message of notes) writer.record({ type: "warning", message });
  // A child is created after its parent, and so ends before it.
  for (const agent of [...writer.state.agents.values()].reverse())
    if (!agent.ended) await endAgent(writer, workspace, agent);
}
