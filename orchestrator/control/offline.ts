import { existsSync } from "node:fs";
import { rm } from "node:fs/promises";
import { join } from "node:path";
import type { Command } from "../../protocol/control.ts";
import { endAgent } from "../agent/end.ts";
import { takeLock } from "../journal/lock.ts";
import type { StoredRun } from "../journal/store.ts";
import { Ledger } from "../ledger.ts";
import { ABORTED, outcomeOf } from "../plans/outcome.ts";
import { sweep, takeOver } from "../take-over.ts";
import { newSpanId } from "../trace-ids.ts";
import { closeWorktree } from "../worktrees/worktree.ts";
import { eventFor } from "./commands.ts";

// What can be done to a run that has no supervisor, by holding its lock for a moment. Each returns false when
// someone else holds it.

export async function commandOffline(run: StoredRun, command: Command): Promise<boolean> {
  const ledger = Ledger.open(run);
  if (!ledger) return false;
  try {
    // Only while its approval is still open does the journal show that a call never ran, and so may run.
    if (command.action === "answer") await takeOver(ledger);
    ledger.record(eventFor(command, ledger.state));
    if (command.action === "abort") await endAborted(ledger);
    return true;
  } finally {
    await ledger.close();
  }
}

/** Deletes a run. Work that still lies in its worktrees is committed on their branches first. */
export async function deleteUnlessLive(run: StoredRun): Promise<boolean> {
  const hasWorktrees = existsSync(join(run.folder, "worktrees"));
  const ledger = hasWorktrees ? Ledger.open(run) : undefined;
  const unlock = hasWorktrees ? ledger && (() => ledger.close()) : takeLock(run.folder);
  if (!unlock) return false;
  try {
    if (existsSync(join(run.folder, "control.sock"))) await sweep(run.id, ledger?.state.processes); // Its supervisor died.
    for (const { id, task, worktree } of ledger?.state.agents.values() ?? []) {
      if (!worktree || worktree.files) continue;
      if (existsSync(worktree.repository)) await closeWorktree(worktree, `Agent ${id}: ${task}`);
      else if (existsSync(worktree.path)) throw new Error(`The repository ${worktree.repository} is gone.`);
    }
    await rm(run.folder, { recursive: true, force: true });
    return true;
  } finally {
    await unlock();
  }
}

async function endAborted(ledger: Ledger): Promise<void> {
  const { state } = ledger;
  await takeOver(ledger);
  const { cause, message } = state.ended ?? {};
  const { traceId, outer, project, cwd, flags, budget } = state.started;
  const span = newSpanId();
  ledger.record({ type: "run.started", span, traceId, pid: process.pid, outer, project, cwd, flags, budget });
  // A child is created after its parent, and so ends before it.
  for (const agent of [...state.agents.values()].reverse()) if (!agent.ended) await endAgent(ledger, agent);
  const leadEnded = state.plan.kind === "task" && state.topLevel[0]?.ended;
  const outcome = state.aborting
    ? ABORTED
    : leadEnded
      ? outcomeOf(leadEnded)
      : { status: "suspended" as const, cause, message };
  ledger.record({ type: "run.ended", span, ...outcome, usage: state.usage });
}
