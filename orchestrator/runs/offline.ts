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
import { Ledger } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";

// What can be done to a run that has no supervisor, by holding its lock for a moment. Each returns false when
// someone else holds it.

export async function commandOffline(run: StoredRun, command: Command): Promise<boolean> {
  const ledger = Ledger.open(run);
  if (!ledger) return false;
  try {
    ledger.secrets = await secretsFor(ledger, process.env);
    // Only while its approval is still open does the journal show that a call never ran, and so may run.
    if (command.action === "answer") await takeOver(ledger);
    ledger.record(eventFor(command, ledger.state));
    if (command.action === "abort") await endAborted(ledger);
    return true;
  } finally {
    await ledger.close();
  }
}

/** Merges the work of a run's lead into the person's files, and says what that did. */
export async function mergeOffline(run: StoredRun, env: NodeJS.ProcessEnv): Promise<string | false> {
  const ledger = Ledger.open(run);
  if (!ledger) return false;
  try {
    const { state } = ledger;
    const { cwd, flags } = state.started;
    const worktree = state.topLevel[0]?.worktree;
    if (!worktree) throw new UsageError(`Agent ${run.id} has no worktree: it works on the project's files directly.`);
    const settings = await loadSettings({ cwd, flags, env });
    ledger.secrets = settings.secrets;
    await takeOver(ledger);
    const frozen = frozenFiles(settings, state);
    // A stored run may have noted its merges beside its journal.
    const note = join(run.folder, "merged");
    const mergedUpTo = existsSync(note) ? readFileSync(note, "utf8") : undefined;
    const workspace = new Workspace(ledger, env);
    return await mergeWork({ state, workspace }, run.id, { worktree, into: { cwd }, frozen, mergedUpTo });
  } finally {
    await ledger.close();
  }
}

/** A run can be stopped or steered also when its settings no longer load. */
async function secretsFor({ state }: Ledger, env: NodeJS.ProcessEnv): Promise<Secrets> {
  const { cwd, flags, keyVariables = [] } = state.started;
  const settings = await loadSettings({ cwd, flags, env }).catch(() => undefined);
  return settings?.secrets ?? secretsOf({ cwd, env, keyVariables });
}

async function endAborted(ledger: Ledger): Promise<void> {
  const { state } = ledger;
  await takeOver(ledger);
  const { cause, message } = state.ended ?? {};
  const { traceId, outer, project, cwd, flags, budget, keyVariables, model, hosts } = state.started;
  const span = newSpanId();
  ledger.record({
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
  const workspace = new Workspace(ledger, process.env);
  // A child is created after its parent, and so ends before it.
  for (const agent of [...state.agents.values()].reverse()) if (!agent.ended) await endAgent(ledger, workspace, agent);
  const leadEnded = state.plan.kind === "task" && state.topLevel[0]?.ended;
  const outcome = state.aborting
    ? ABORTED
    : leadEnded
      ? outcomeOf(leadEnded)
      : { status: "suspended" as const, cause, message };
  ledger.record({ type: "run.ended", span, ...outcome, usage: state.usage });
}
