import type { CommandHook } from "../../../protocol/command-hooks.ts";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import { hasProgram } from "../../../system/programs.ts";
import { makeUnavailable } from "../agents/agent-names.ts";
import { digest } from "../grants.ts";
import type { Settings } from "../settings.ts";
import type { Received } from "./received.ts";
import { MARKS } from "./sent.ts";

/** One that lifts or permits counts only beside the `ask` rules that it was sent with, and so lifts none of a machine's. */
export const keyOfRule = (rule: string, beside?: RuleSet) => digest(JSON.stringify([rule, beside?.ask]));

export const keyOfWarning = (warning: string, root: string) => digest(warning.replaceAll(root, MARKS.root));

/** Makes loaded settings those of a pool's run. */
export function adaptToMachine(settings: Settings, received: Received, env: NodeJS.ProcessEnv): void {
  moveRules(settings, received);
  settings.checkpoints = true;
  settings.warnings = settings.warnings.filter((each) => !received.told.includes(keyOfWarning(each, received.root)));

  for (const [name, reason] of Object.entries(received.unavailableAgents)) makeUnavailable(settings, name, reason);
  for (const { name, runtime } of [...settings.agents.values()]) {
    const program = runtime && settings.runtimes[runtime]?.command[0];
    if (!program || hasProgram(program, (settings.commandEnv ?? env).PATH)) continue;
    const reason = `The agent ${name} cannot be used. Its runtime, ${runtime}, needs ${program}, which this machine lacks.`;
    makeUnavailable(settings, name, reason);
    settings.warnings.push(reason);
  }
}

function moveRules(settings: Settings, { movedRules }: Received): void {
  if (Object.keys(movedRules).length === 0) return;
  const moved = (rules: string[], beside?: RuleSet) =>
    rules.flatMap((rule) => [rule, ...(movedRules[keyOfRule(rule, beside)] ?? [])]);
  for (const set of ruleSetsIn(settings)) {
    const { deny, ask, allow, only } = set;
    const permitted = { allow: moved(allow, set), ...(only && { only: moved(only, set) }) };
    Object.assign(set, { deny: moved(deny), ask: moved(ask) }, permitted);
  }
  for (const hook of hooksIn(settings)) hook.conditions &&= moved(hook.conditions);
}

/** All that a person wrote. */
export function ruleSetsIn({ rules, agentModes, agents }: Settings): RuleSet[] {
  const ofAgents = [...agents.values()].flatMap(({ rules, toolRules = [] }) => [rules ?? [], toolRules].flat());
  return [...rules, ...[...agentModes.values()].flat(), ...ofAgents].filter(({ origin }) => origin !== "built in");
}

export const hooksIn = ({ hooks, agentHooks }: Settings): CommandHook[] => [hooks, ...agentHooks.values()].flat();
