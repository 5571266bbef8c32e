import { dirname } from "node:path";
import { parseRule, type Rule, type RuleSet } from "../../../protocol/rules/rule.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { canDelegate } from "../agents/agent-names.ts";
import { checkSpelling, type ToolSources, toGrant, toolsNamed } from "../agents/tool-names.ts";
import { nameIn, translateRule, whyAbsent, whyRuleIsIdle } from "../agents/tool-rules.ts";
import type { Findings } from "../findings.ts";
import { plainKey } from "../front-matter.ts";
import type { ClaudeSettings, Where } from "../paths.ts";
import type { Settings } from "../settings.ts";
import { valueAt } from "../validate.ts";
import { inClaudeFile, objectOf } from "./settings.ts";

/** What Claude Code's settings are held against, and where the verdicts on them go. */
export interface ClaudeReading {
  where: Where;
  tools: ToolSources;
  agents: Settings["agents"];
  findings: Findings;
  /** Whether any agent of the run may have this tool. */
  hasTool(name: string): boolean;
  /** For a restriction that cannot be applied. The run does not start. */
  refuse(file: ClaudeSettings, what: string): void;
}

const APPLIED = /^(deny|ask|allow|defaultmode|additionaldirectories|blockreadsoutsideworkingdirectories)$/;

/** The `deny` and `ask` rules of Claude Code's settings. They only restrict, so they need no trust. */
export function readClaudeRules(reading: ClaudeReading): RuleSet[] {
  return reading.where.claude.flatMap((file) => {
    for (const key of Object.keys(permissionsIn(file)).filter((key) => !APPLIED.test(plainKey(key))))
      reading.findings.drop(
        file.path,
        `the key permissions.${key}: Brood has no such ${/^disable/i.test(key) ? "mode" : "setting"}`,
      );
    const [deny = [], ask = []] = (["deny", "ask"] as const).map((kind) =>
      rulesIn(file, kind).flatMap((rule) => restriction(rule, kind, file, reading)),
    );
    // In Claude Code no `allow` lifts an `ask`.
    return deny.length + ask.length > 0 ? [{ deny, ask, allow: [], origin: "claude" as const }] : [];
  });
}

/** A file's `allow` rules, for a mode that allows nothing else. */
export function allowedBy(file: ClaudeSettings, { tools, findings }: ClaudeReading): string[] {
  const known = toGrant(tools, file.scope !== "user");
  return rulesIn(file, "allow").flatMap((rule) => {
    try {
      const idleness = whyRuleIsIdle(rule, known) ?? (/^(?!mcp__.+__).*\*/.test(nameIn(rule)) && "it names no tool");
      if (idleness) throw new UsageError(idleness);
      return translateRule(rule, known).flatMap((each) => withImplied(each, "allow", file));
    } catch (error) {
      findings.drop(file.path, `the allow rule ${rule}: ${messageOf(error)}`);
      return [];
    }
  });
}

export const permissionsIn = ({ path, values }: ClaudeSettings) =>
  inClaudeFile(path, () => objectOf(valueAt(values, "permissions"), "permissions"));

export const rulesIn = (file: ClaudeSettings, kind: Kind) => listIn(file, permissionsIn(file), kind, "rules");

export function listIn(file: ClaudeSettings, section: unknown, key: string, items: string): string[] {
  return inClaudeFile(file.path, () => {
    const list = valueAt(section, key) ?? [];
    if (Array.isArray(list) && list.every((item) => typeof item === "string")) return list;
    throw new UsageError(`${key} must be a list of ${items}, each in quotes.`);
  });
}

type Kind = "deny" | "ask" | "allow";

function restriction(rule: string, kind: Kind, file: ClaudeSettings, reading: ClaudeReading): string[] {
  const { tools, findings, hasTool, agents, refuse } = reading;
  const name = nameIn(rule);
  const drop = (why: string) => {
    findings.drop(file.path, `the ${kind} rule ${rule}: ${why}`);
    return [];
  };
  // The reader of skills applies these.
  if (/^skill$/i.test(name)) return [];
  const named = toolsNamed(name, tools);
  try {
    checkSpelling(name, tools, `The rule "${rule}"`);
    if (!named && !name.includes("*")) return drop(whyAbsent(name));
    const idleness = whyRuleIsIdle(rule, tools);
    if (idleness) return drop(idleness);
    const translated = translateRule(rule, tools);
    const isOnNoAgent = ({ tool, pattern = "*" }: Rule) => tool === "delegate" && !canDelegate(pattern, agents);
    if (translated.map(parseRule).every(isOnNoAgent)) return drop("there is no such agent");
    return translated.flatMap((each) => withImplied(each, kind, file));
  } catch (error) {
    // A rule on reading binds searches and commands too, and one on editing binds writes.
    const bound = named?.flatMap((tool) => BOUND_WITH.get(tool) ?? tool);
    if (bound?.some(hasTool) === false) return drop(`this run has no ${named?.[0]} tool`);
    refuse(file, `${messageOf(error)} Change the rule, or leave Claude Code's files out with importFrom.`);
    return [];
  }
}

const BOUND_WITH = new Map([
  ["read", ["read", "grep", "edit", "write", "bash"]],
  ["edit", ["edit", "write", "bash"]],
  ["write", ["edit", "write", "bash"]],
]);

/** A rule, and those that Brood needs beside it to do as much as Claude Code does. */
function withImplied(written: string, kind: Kind, { path, scope }: ClaudeSettings): string[] {
  const { text, tool, pattern } = parseRule(written);
  if (pattern === undefined) return tool === "edit" ? [text, "write"] : [text];
  if (!["read", "edit", "write"].includes(tool)) return [text];
  const isFromUsersFolder = scope === "user" && /^\/[^/]/.test(pattern);
  if (kind === "allow") return [isFromUsersFolder ? `${tool}(/${dirname(path)}${pattern})` : text];
  const others = [isFromUsersFolder && `/${dirname(path)}${pattern}`, atAnyDepth(pattern)].filter(Boolean);
  const unwritable = tool === "read" && kind === "deny" ? [pattern, ...others] : [];
  return [text, ...others.map((other) => `${tool}(${other})`), ...unwritable.map((each) => `write(${each})`)];
}

/** A folder with no path before it is guarded at any depth. */
const atAnyDepth = (pattern: string) => /^(?!(\.\.?|~|\*\*)\/)[^/]+\/\*\*$/.test(pattern) && `**/${pattern}`;
