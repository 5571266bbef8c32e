import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import type { AgentDefinition, Settings } from "../settings.ts";
import type { AgentFile } from "./agent-file.ts";

/** What Claude Code calls its own agents. Commands and rules that were written for it name them. */
const CLAUDE_CODE_NAMES = [
  ["general-purpose", "general"],
  ["explore", "scout"],
] as const;

/** Other programs take an agent's name in any letter case, so prompts written for them do too. */
export class AgentsByName extends Map<string, AgentDefinition> {
  override get(name: string): AgentDefinition | undefined {
    const isMeant = (other: string) => other.toLowerCase() === name.toLowerCase();
    return super.get(name) ?? this.values().find((agent) => namesOf(agent).some(isMeant));
  }

  override has(name: string): boolean {
    return this.get(name) !== undefined;
  }
}

export const namesOf = ({ name, aliases = [] }: AgentDefinition) => [name, ...aliases];

/** Takes an agent away. A call for it, by any of its names, then gets the reason. */
export function makeUnavailable(
  { agents, unavailableAgents }: Pick<Settings, "agents" | "unavailableAgents">,
  name: string,
  reason: string,
): void {
  const agent = agents.get(name);
  if (!agent) return;
  agents.delete(agent.name);
  for (const each of namesOf(agent)) unavailableAgents.set(each.toLowerCase(), reason);
}

export const isNamedBy = (pattern: string, name: string) => matchesWildcard(pattern.toLowerCase(), name.toLowerCase());

/** Whether a pattern of `delegate` can match a call: it is about an argument, or names one of these agents. */
export const canDelegate = (pattern: string, agents: Map<string, AgentDefinition>) =>
  /^(agent|task|background|isolation|context)\s*:/.test(pattern) ||
  agents.values().some((agent) => namesOf(agent).some((name) => isNamedBy(pattern, name)));

/** A package's agent is `package:agent`. This is its name without the package, in lower case. */
export const bareNameOf = (file: Pick<AgentFile, "name" | "package">) =>
  file.package && file.name.slice(file.package.name.length + 1).toLowerCase();

/** By each further name that is still free, the agent that it stands for. All are in lower case. */
export function freeNames(files: AgentFile[], isTaken: (name: string) => boolean): Map<string, string> {
  const packaged = files
    .toSorted((a, b) => Number(a.inProject) - Number(b.inProject))
    .flatMap((file) => (file.package ? [[bareNameOf(file) as string, file.name.toLowerCase()] as const] : []));
  // Of two claims to one name, a map keeps the last.
  return new Map([...packaged, ...CLAUDE_CODE_NAMES].filter(([name]) => !isTaken(name)).toReversed());
}
