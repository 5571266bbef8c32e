import type { Assignment } from "../../../protocol/assignment.ts";
import { patternsOn, type RuleSet } from "../../../protocol/rules/rule.ts";
import { isInScope } from "../../../protocol/tool-scope.ts";
import type { AgentState } from "../../../state/state.ts";
import { lineageOf, worktreeOf } from "../../../state/tree.ts";
import { isNamedBy, namesOf } from "../../settings/agents/agent-names.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";

/** What an agent may do: its tools, the rules on them, and the agents that it can delegate to. */
export function permissionsOf(
  settings: Settings,
  agent: AgentState,
  definition: AgentDefinition,
  outputFolder?: string,
): Pick<Assignment, "tools" | "rules"> & { delegates: AgentDefinition[] } {
  const lineage = lineageOf(agent);
  const tools = {
    only: definition.tools,
    except: definition.disallowedTools,
    within: settings.toolBound,
    isReadOnly: settings.readOnly,
  };
  const mayDelegate = !definition.runtime && lineage.length <= settings.limits.depth && isInScope(["delegate"], tools);
  const rules = [
    ...settings.rules,
    ...lineage.flatMap(({ name }) => definitionOf(settings, name).rules ?? []),
    ...lineage.flatMap(({ name }) => settings.agentModes.get(definitionOf(settings, name).name) ?? []),
    ...(definition.toolRules ?? []),
    ...(worktreeOf(agent)?.hasUncommitted ? [settings.pushRules] : []),
  ].map((set) => withOutputsOpen(underEveryName(set, settings), outputFolder));
  if (!mayDelegate) return { tools, rules, delegates: [] };
  const isOpen = openTo(rules);
  const delegates = [...settings.agents.values()].filter(({ name }) => name !== "lead" && isOpen(name));
  // `Agent(a)` with no agent a leaves nothing of the tool.
  const except = delegates.length > 0 ? tools.except : [...tools.except, "delegate", "agents"];
  return { tools: { ...tools, except }, rules, delegates };
}

/** A fence round the project does not keep an agent from the rest of its own long results. */
const withOutputsOpen = (set: RuleSet, folder: string | undefined): RuleSet =>
  set.refuses && folder ? { ...set, allow: [...set.allow, `read(/${folder})`] } : set;

/** A rule on an agent holds whichever of its names a call gives. */
function underEveryName(set: RuleSet, { agents }: Settings): RuleSet {
  const widened = (rules: string[]) => {
    const patterns = patternsOn("delegate", rules);
    if (patterns.length === 0) return rules;
    const others = agents
      .values()
      .map(namesOf)
      .flatMap((names) => {
        const unmatched = names.filter((name) => !patterns.some((pattern) => isNamedBy(pattern, name)));
        return unmatched.length < names.length ? unmatched : [];
      });
    return [...rules, ...others.map((name) => `delegate(${name})`)];
  };
  const { deny, ask, allow, only } = set;
  return { ...set, deny: widened(deny), ask: widened(ask), allow: widened(allow), only: only && widened(only) };
}

/** Whether the rules leave an agent to delegate to. The worker judges each call; this keeps the others off its list. */
function openTo(rules: RuleSet[]): (name: string) => boolean {
  const denied = rules.flatMap(({ deny }) => patternsOn("delegate", deny));
  const given = rules.map(({ only }) => patternsOn("delegate", only)).filter((parts) => parts.length > 0);
  const isIn = (patterns: string[], name: string) => patterns.some((pattern) => isNamedBy(pattern, name));
  return (name) => !isIn(denied, name) && given.every((parts) => isIn(parts, name));
}
