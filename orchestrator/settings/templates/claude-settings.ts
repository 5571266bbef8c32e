import { dirname } from "node:path";
import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { inClaudeFile } from "../claude/settings.ts";
import type { SourceFolder, Where } from "../paths.ts";
import { valueAt } from "../validate.ts";

// What Claude Code's settings say about templates and skills.

const SKILL_RULE = /^\s*Skill\s*(?:\(\s*(?:skill:\s*)?\/?(.*?)(?:[ :]\*)?\s*\))?\s*$/i;

/** The file that turns shell lines off. No other file can turn them on again. */
export function shellBanIn({ claude }: Where): string | undefined {
  return claude.find(({ path, values }) =>
    inClaudeFile(path, () => String(valueAt(values, "disableSkillShellExecution")) === "true"),
  )?.path;
}

/** Gives the rule, if any, that keeps a model from a skill with these names. Nobody is asked when it reads a file. */
export function skillRules({ claude }: Where): (names: string[]) => string | undefined {
  const rules = claude
    .flatMap(({ path, values }) =>
      inClaudeFile(path, () => ["deny", "ask"].flatMap((key) => valueAt(valueAt(values, "permissions"), key) ?? [])),
    )
    .map((rule) => SKILL_RULE.exec(String(rule)))
    .filter((rule) => rule !== null);
  return (names) =>
    rules.find(([, pattern]) =>
      names.some((name) => matchesWildcard(pattern?.toLowerCase() || "*", name.toLowerCase())),
    )?.[0];
}

/** From `skillOverrides`. The strictest holds, so that a project cannot bring back what the user has turned off. */
export function overrideOf(
  { name, aliases, source }: { name: string; aliases: string[]; source: SourceFolder },
  { claude }: Where,
) {
  // A skill does not lose its name by becoming a plugin.
  const names = [name, ...(dirname(source.path) === source.package?.root ? aliases : [])];
  const written = claude
    .flatMap(({ path, values }) =>
      inClaudeFile(path, () => names.flatMap((each) => valueAt(valueAt(values, "skillOverrides"), each) ?? [])),
    )
    .map((value) => String(value).toLowerCase());
  return (["off", "user-invocable-only", "name-only"] as const).find((override) => written.includes(override));
}
