import { UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
import { nearest } from "../nearest.ts";
import type { AgentDefinition, Settings } from "../settings.ts";

export const DEFAULT_TURNS = 200;

export function definitionOf(settings: Settings, name: string): AgentDefinition {
  const definition = settings.agents.get(name);
  if (definition) return definition;
  const names = [...settings.agents.keys()];
  const likely = nearest(name, names);
  throw new UsageError(
    settings.unavailableAgents.get(name.toLowerCase()) ??
      `There is no agent "${name}". ${likely ? `Did you mean "${likely}"? ` : ""}The agents are: ${clipLine(names.join(", "), 600)}.`,
  );
}

/** One command that passes when all of these do. */
export function joinChecks(checks: (string | undefined)[]): string | undefined {
  const commands = [...new Set(checks)].filter((command) => command !== undefined);
  return commands.length > 1 ? commands.map((command) => `(${command}\n)`).join(" && ") : commands[0];
}

export const leadName = (flag: string | undefined) => flag ?? "lead";
