import { type CommandHook, type HookEventName, isCheck, type Moment } from "../../../protocol/command-hooks.ts";
import type { RuleSet } from "../../../protocol/rules/rule.ts";
import type { AgentState, Letter } from "../../../state/state.ts";
import { lineageOf } from "../../../state/tree.ts";
import type { Settings } from "../../settings/settings.ts";

const AT_THE_TOP: HookEventName[] = ["SessionStart", "Stop"];
const BELOW: HookEventName[] = ["SubagentStart", "SubagentStop"];

/** The command hooks that run for one agent. A guard holds below its agent too, or a delegation would get round it. */
export function commandHooksOf({ hooks, agentHooks, agents, project }: Settings, agent: AgentState): CommandHook[] {
  const ownOf = ({ name }: AgentState) => agentHooks.get(agents.get(name)?.name ?? name) ?? [];
  const guards = agent.parent ? lineageOf(agent.parent).flatMap(ownOf) : [];
  // In an agent's own file, the stop is that agent's, wherever it stands.
  const own = ownOf(agent).map((hook) =>
    hook.event === "Stop" && agent.parent ? { ...hook, event: "SubagentStop" as const, matcher: undefined } : hook,
  );
  const all = [...hooks, ...guards.filter(({ event }) => event === "PreToolUse"), ...own].filter(
    ({ event }) => !(agent.parent ? AT_THE_TOP : BELOW).includes(event),
  );
  // One that two files give runs once, as in Claude Code.
  const keyOf = ({ event, matcher, conditions, command, folder = project, variables, isAsync }: CommandHook) =>
    JSON.stringify([event, matcher, conditions, command, folder, variables, isAsync]);
  return [...new Map(all.map((hook) => [keyOf(hook), hook])).values()];
}

/** An agent must not get past a check by rewriting its script. Only an `allow` of the user's own lifts this. */
export function scriptRules(hooks: CommandHook[], { pushRules }: Settings): RuleSet[] {
  const ask = hooks.filter(isCheck).flatMap(({ scripts = [] }) => scripts.map((path) => `write(/${path})`));
  const reason = "The file is the script of a hook that checks agents.";
  return ask.length > 0 ? [{ deny: [], ask, allow: pushRules.allow, origin: "built in", reason }] : [];
}

/** What hooks must see before the agent's next request. A prompt is what a person wrote: a run's task, or a message. */
export function dueBeforeRequest(settings: Settings, agent: AgentState, letters: Letter[]): Moment | undefined {
  const { start, isTaskChecked } = agent.hooks;
  if (start && hasHooks(settings, agent, "SessionStart", "SubagentStart")) return { kind: "start", reason: start };
  if (!settings.hasInputHook && !hasHooks(settings, agent, "UserPromptSubmit")) return undefined;
  if (!agent.parent && !isTaskChecked) return { kind: "prompt", text: agent.task };
  const letter = letters.find((letter) => letter.from === "person" && !letter.isChecked);
  return letter?.from === "person" ? { kind: "prompt", text: letter.text, letter: letter.id } : undefined;
}

export function dueBeforeStop(settings: Settings, agent: AgentState): Moment | undefined {
  const { answer, work } = agent;
  if (!answer || answer.stopHooks || !hasHooks(settings, agent, "Stop", "SubagentStop")) return undefined;
  return { kind: "stop", answer: answer.text, isRepeated: work.wasKeptByHook ?? false };
}

const hasHooks = (settings: Settings, agent: AgentState, ...events: HookEventName[]) =>
  commandHooksOf(settings, agent).some(({ event }) => events.includes(event));
