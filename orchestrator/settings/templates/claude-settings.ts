import { matchesWildcard } from "../../../protocol/rules/wildcard.ts";
import { inClaudeFile } from "../claude/settings.ts";
import type { Where } from "../paths.ts";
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

/** From `skillOverrides`: on, name-only, user-invocable-only or off. */
export function overrideOf(name: string, { claude }: Where): string | undefined {
  return claude
    .flatMap(({ path, values }) => inClaudeFile(path, () => valueAt(valueAt(values, "skillOverrides"), name) ?? []))
    .map((value) => String(value).toLowerCase())
    .at(-1);
}
