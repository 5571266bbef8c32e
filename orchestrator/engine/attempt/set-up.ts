import type { Step } from "../../../protocol/supervision.ts";
import type { WorktreeState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import type { Attempt } from "./attempt.ts";

/** Several agents of one worktree can be continued at once, and only one of them sets it up. */
const settingUp = new WeakMap<WorktreeState, Attempt>();

/** The `worktreeSetup` command, if this agent is to run it before anything else. */
export async function setUpStep(attempt: Attempt): Promise<Step | undefined> {
  const { run, agent, signal } = attempt;
  const worktree = worktreeOf(agent);
  const command = run.settings.worktreeSetup;
  if (!worktree) return undefined;
  while (command && !worktree.setup) {
    if (signal.aborted || run.suspension.reason) return undefined;
    const other = settingUp.get(worktree);
    if (!other || other === attempt || other.signal.aborted) {
      settingUp.set(worktree, attempt);
      await run.workspace.noteSetUp(worktree, "beginSetUp", signal);
      return { kind: "command", tool: "setup", command };
    }
    await run.writer.until(() => worktree.setup || other.signal.aborted, signal);
  }
  await run.workspace.noteSetUp(worktree, "endSetUp", signal);
  return undefined;
}
