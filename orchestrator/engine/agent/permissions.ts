import type { Assignment } from "../../../protocol/assignment.ts";
import type { AgentState } from "../../../state/state.ts";
import { lineageOf, worktreeOf } from "../../../state/tree.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";

/** What an agent may do: its tools, the rules on them, and the agents that it can delegate to. */
export function permissionsOf(
  settings: Settings,
  agent: AgentState,
  definition: AgentDefinition,
): Pick<Assignment, "tools" | "rules"> & { delegates: AgentDefinition[] } {
  const lineage = lineageOf(agent);
  const tools = { only: definition.tools, except: definition.disallowedTools, within: settings.toolBound };
  const mayDelegate =
    !definition.runtime &&
    lineage.length <= settings.limits.depth &&
    !tools.except.includes("delegate") &&
    [tools.only, tools.within].every((names) => names?.includes("delegate") ?? true);
  const delegates = mayDelegate ? [...settings.agents.values()].filter(({ name }) => name !== "lead") : [];
  const rules = [
    ...settings.rules,
    ...lineage.flatMap(({ name }) => definitionOf(settings, name).rules ?? []),
    ...(worktreeOf(agent)?.hasUncommitted ? [settings.pushRules] : []),
  ];
  return { tools, rules, delegates };
}
