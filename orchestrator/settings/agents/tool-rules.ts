import { parseRule, type RuleSet } from "../../../protocol/rules/rule.ts";
import { standsFor } from "../../../protocol/rules/tool-name.ts";
import { within } from "../../../system/errors.ts";
import type { Drop } from "../findings.ts";
import type { AgentEntry } from "../settings-file.ts";
import { patternsFor, whyIdle } from "./rule-patterns.ts";
import { aliasFor, checkSpelling, isMcpName, knownAs, type ToolSources, toGrant, toolsNamed } from "./tool-names.ts";

type Permissions = AgentEntry["permissions"];

export const NO_SUCH_TOOL = "Brood has no such tool. toolAliases can name one to stand in for it";

export const whyAbsent = (tool: string) => (isMcpName(tool) ? "the settings have no such MCP server" : NO_SUCH_TOOL);

/** Permissions that were written for Brood, in its own terms. Throws for a rule that cannot be applied. */
export function checkRules(permissions: Permissions, sources: ToolSources, inProject: boolean, drop: Drop = () => {}) {
  if (!permissions) return undefined;
  const translated = (rules: string[] | undefined, known: ToolSources) =>
    rules?.flatMap((rule) => {
      const idleness = whyRuleIsIdle(rule, known);
      if (!idleness) return translateRule(rule, known);
      drop(`the rule ${rule}: ${idleness}`);
      return rule;
    });
  return {
    deny: translated(permissions.deny, sources),
    ask: translated(permissions.ask, sources),
    allow: translated(permissions.allow, toGrant(sources, inProject)),
  };
}

export function ruleSetOf(permissions: Permissions): RuleSet | undefined {
  const { deny = [], ask = [], allow = [] } = permissions ?? {};
  return deny.length + ask.length > 0 ? { deny, ask, allow } : undefined;
}

/** Why a rule is about no call that this run can make. Throws if it is no rule, or has a slip in its tool's name. */
export function whyRuleIsIdle(written: string, sources: ToolSources): string | undefined {
  const { text, tool, pattern } = parseRule(written);
  const name = nameIn(text);
  checkSpelling(name, sources, `The rule "${text}"`);
  if (!tool.includes("*") && !toolsNamed(tool, sources)) return whyAbsent(tool);
  return pattern === undefined ? undefined : whyIdle(aliasFor(name, sources) ?? tool, pattern);
}

/** The rules that say to Brood's tools what this one means. Where that is the rule itself, it keeps its words. */
export function translateRule(written: string, sources: ToolSources): string[] {
  const { text, tool, pattern } = parseRule(written);
  return toolsMeant(tool, sources).flatMap((meant) => {
    if (pattern === undefined) return meant === tool ? text : meant;
    const patterns = within(`The rule "${text}" cannot be applied`, () => patternsFor(meant, pattern));
    return patterns.map((each) => (meant === tool && each === pattern ? text : `${meant}(${each})`));
  });
}

export const nameIn = (rule: string) => /^\s*([\w.*-]*)/.exec(rule)?.[1] ?? "";

/** A rule knows a tool by every name that it goes by, also through a star. */
function toolsMeant(tool: string, sources: ToolSources): string[] {
  return [tool, ...knownAs(tool, sources).filter((own) => !standsFor(tool, own))];
}
