import type { Step } from "../../../protocol/supervision.ts";
import type { WorktreeState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { cwdOf } from "../agent/profile.ts";
import type { Attempt } from "./attempt.ts";

/** Several agents of one worktree can be continued at once, and only one of them sets it up. */
const settingUp = new WeakMap<WorktreeState, Attempt>();
/** Those that are past it. Each step would otherwise wait for the worktree, and read its notes. */
const ready = new WeakSet<Attempt>();

/** The `worktreeSetup` command, if this agent is to run it before anything else. */
export async function setUpStep(attempt: Attempt): Promise<Step | undefined> {
  const { run, agent, signal } = attempt;
  const worktree = worktreeOf(agent);
  const command = run.settings.worktreeSetup;
  if (!worktree || ready.has(attempt)) return undefined;
  while (command && !worktree.setup) {
    if (signal.aborted || run.suspension.reason) return undefined;
    const other = settingUp.get(worktree);
    if (!other || other === attempt || other.signal.aborted) {
      settingUp.set(worktree, attempt);
      await run.workspace.noteSetUp(worktree, "beginSetUp", signal);
      // It is written for the run's folder, also where a task has one of its own.
      const cwd = cwdOf(run.writer.state, agent) === worktree.cwd ? undefined : worktree.cwd;
      return { kind: "command", tool: "setup", command, cwd };
    }
    await run.writer.until(() => worktree.setup || other.signal.aborted, signal);
  }
  await run.workspace.noteSetUp(worktree, "endSetUp", signal);
  ready.add(attempt);
  return undefined;
}
