import type { AgentState } from "../../../state/state.ts";
import { lineageOf } from "../../../state/tree.ts";
import { UsageError } from "../../../system/errors.ts";
import type { AgentDefinition, Settings } from "../../settings/settings.ts";

/** What must be known of each protocol before its adapter is loaded. */
const ABILITIES = {
  pi: { takesToolList: true },
  acp: { takesToolList: false },
};

/** Undefined for an agent that runs in Brood's own worker. */
export function runtimeOf({ runtimes }: Settings, { runtime }: AgentDefinition) {
  const entry = runtime === undefined ? undefined : runtimes[runtime];
  return entry && { ...entry, ...ABILITIES[entry.protocol] };
}

/** Refuses an agent whose runtime would escape a bound that it is under. */
export function checkRuntime(settings: Settings, definition: AgentDefinition, parent?: AgentState): void {
  const runtime = runtimeOf(settings, definition);
  if (!runtime) return;
  const above = parent ? lineageOf(parent).map(({ name }) => settings.agents.get(name)) : [];
  const hasRules = settings.rules.some(({ origin }) => !origin) || [definition, ...above].some((each) => each?.rules);
  // What was written for another program binds Brood's own tools, and refuses no runtime.
  const extension = settings.guardingExtensions.find(({ isPis }) => !isPis);
  const hook = [
    ...settings.hooks,
    ...[definition, ...above].flatMap((each) => settings.agentHooks.get(each?.name ?? "") ?? []),
  ].find(({ event, program }) => event === "PreToolUse" && !program);
  const hasToolList = definition.tools !== undefined || definition.disallowedTools.length > 0;
  const bound = [
    settings.readOnly && "--read-only",
    settings.toolBound && "--tools",
    settings.sandbox && "the sandbox",
    hasRules && "deny and ask rules",
    extension && `the tool_call hook of ${extension.path}`,
    hook && `the PreToolUse hook of ${hook.source}`,
    hasToolList && !runtime.takesToolList && "the agent's list of tools",
  ].find(Boolean);
  if (!bound) return;
  throw new UsageError(
    `The agent "${definition.name}" is refused: its runtime, ${definition.runtime}, runs its own tools and cannot enforce ${bound}. Use an agent that has no runtime.`,
  );
}
