import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import type { Command } from "../../protocol/control.ts";
import type { Secrets } from "../../protocol/secrets.ts";
import { UsageError } from "../../system/errors.ts";
import { frozenFiles } from "../engine/agent/assignment.ts";
import { endAgent } from "../engine/agent/end.ts";
import { eventFor } from "../engine/commands.ts";
import { mergeWork } from "../engine/delegation/merge.ts";
import { ABORTED, outcomeOf } from "../engine/plans/outcome.ts";
import { takeOver } from "../engine/take-over.ts";
import { newSpanId } from "../engine/trace-ids.ts";
import { loadSettings } from "../settings/load.ts";
import { secretsOf } from "../settings/secrets.ts";
import type { StoredRun } from "../store/folders.ts";
import { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";

// What can be done to a run that has no supervisor, by holding its lock for a moment. Each returns false when
// someone else holds it.

export async function commandOffline(run: StoredRun, command: Command): Promise<boolean> {
  const writer = RunWriter.open(run);
  if (!writer) return false;
  try {
    writer.secrets = await secretsFor(writer, process.env);
    // Only while its approval is still open does the journal show that a call never ran, and so may run.
    if (command.action === "answer") await takeOver(writer);
    writer.record(eventFor(command, writer.state));
    if (command.action === "abort") await endAborted(writer);
    return true;
  } finally {
    await writer.close();
  }
}

/** Merges the work of a run's lead into the person's files, and says what that did. */
export async function mergeOffline(run: StoredRun, env: NodeJS.ProcessEnv): Promise<string | false> {
  const writer = RunWriter.open(run);
  if (!writer) return false;
  try {
    const { state } = writer;
    const { cwd, flags } = state.started;
    const worktree = state.topLevel[0]?.worktree;
    if (!worktree) throw new UsageError(`Agent ${run.id} has no worktree: it works on the project's files directly.`);
    const settings = await loadSettings({ cwd, flags, env });
    writer.secrets = settings.secrets;
    await takeOver(writer);
    const frozen = frozenFiles(settings, state);
    // A stored run may have noted its merges beside its journal.
    const note = join(run.folder, "merged");
    const mergedUpTo = existsSync(note) ? readFileSync(note, "utf8") : undefined;
    const workspace = new Workspace(writer, env);
    return await mergeWork({ state, workspace }, run.id, { worktree, into: { cwd }, frozen, mergedUpTo });
  } finally {
    await writer.close();
  }
}

/** A run can be stopped or steered also when its settings no longer load. */
async function secretsFor({ state }: RunWriter, env: NodeJS.ProcessEnv): Promise<Secrets> {
  const { cwd, flags, keyVariables = [] } = state.started;
  const settings = await loadSettings({ cwd, flags, env }).catch(() => undefined);
  return settings?.secrets ?? secretsOf({ cwd, env, keyVariables });
}

async function endAborted(writer: RunWriter): Promise<void> {
  const { state } = writer;
  await takeOver(writer);
  const { cause, message } = state.ended ?? {};
  const { traceId, outer, project, cwd, flags, budget, keyVariables, model, hosts } = state.started;
  const span = newSpanId();
  writer.record({
    type: "run.started",
    span,
    traceId,
    pid: process.pid,
    outer,
    project,
    cwd,
    flags,
    budget,
    keyVariables,
    model,
    hosts,
  });
  const workspace = new Workspace(writer, process.env);
  // A child is created after its parent, and so ends before it.
  for (const agent of [...state.agents.values()].reverse()) if (!agent.ended) await endAgent(writer, workspace, agent);
  const leadEnded = state.plan.kind === "task" && state.topLevel[0]?.ended;
  const outcome = state.aborting
    ? ABORTED
    : leadEnded
      ? outcomeOf(leadEnded)
      : { status: "suspended" as const, cause, message };
  writer.record({ type: "run.ended", span, ...outcome, usage: state.usage });
}
