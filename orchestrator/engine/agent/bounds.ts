import type { AgentState } from "../../../state/state.ts";
import { worktreeOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";
import { checkRuntime } from "../runtimes/abilities.ts";

/** Refuses an agent that would escape the run's bounds. A resume may tighten those, so old agents are checked again. */
export function checkBounds(
  settings: Settings,
  definition: AgentDefinition,
  { parent, isIsolated }: { parent?: AgentState; isIsolated: boolean },
): void {
  if (settings.unapplied.length > 0) throw new UsageError(settings.unapplied.join("\n"));
  checkRuntime(settings, definition, parent);
  if (definition.runtime && definition.toolRules)
    throw new UsageError(
      `The agent "${definition.name}" is refused: its runtime, ${definition.runtime}, runs its own tools and cannot enforce a part of one. Name whole tools, or use an agent that has no runtime.`,
    );
  const worktree = isIsolated || (parent && worktreeOf(parent));
  if (settings.readOnly && (worktree || definition.verify)) {
    throw new UsageError(
      `The agent "${definition.name}" has ${worktree ? "a worktree" : "a verify command"}, which --read-only does not allow.`,
    );
  }
}
