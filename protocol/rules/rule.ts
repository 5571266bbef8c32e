import { UsageError } from "../../system/errors.ts";

export interface Rule {
  /** As the user wrote it, for messages. */
  text: string;
  /** In lower case. It may hold `*`. */
  tool: string;
  /** Without one, the rule is about every call of the tool. */
  pattern?: string;
}

/** `allow` lifts only the `ask` rules of its own set. */
export interface RuleSet {
  deny: string[];
  ask: string[];
  allow: string[];
  /** Parts of tools. Of a tool that one of them names, every other call is denied. */
  only?: string[];
  /** Of rules that nobody wrote as Brood's `permissions`. They bind its own tools, and refuse no other runtime. */
  origin?: "claude" | "pi" | "built in" | "tools";
  /** Why it asks, where its rules are not the person's words. */
  reason?: string;
  /** Whether it denies what it would ask about. */
  refuses?: true;
}

const MAX_RULE_LENGTH = 4096;
const SHAPE = /^(?<name>[\w.*-]+)\s*(?:\((?<pattern>.*)\))?$/s;

export const FILE_TOOLS = ["read", "write", "edit", "grep", "find", "ls"];

/** What Claude Code and Pi call Brood's tools, in lower case. */
export const FOREIGN_NAMES = new Map([
  ["multiedit", "edit"],
  ["glob", "find"],
  ["webfetch", "fetch"],
  ["task", "delegate"],
  ["agent", "delegate"],
  ["subagent", "delegate"],
  ["askuserquestion", "ask"],
  ["toolsearch", "tool_search"],
  ["todowrite", "todo"],
  ["bashoutput", "jobs"],
  ["killshell", "jobs"],
]);

/** The patterns that these rules, or these items of a list of tools, have for one tool. */
export const patternsOn = (tool: string, items: string[] = []): string[] =>
  items
    .filter((item) => item.includes("("))
    .map(parseRule)
    .flatMap((part) => (part.tool === tool && part.pattern) || []);

/** Reads `tool` or `tool(pattern)`. */
export function parseRule(written: string): Rule {
  const text = written.trim();
  if (text.length > MAX_RULE_LENGTH) throw new UsageError("A rule is over the limit of 4,096 characters. Shorten it.");
  const groups = SHAPE.exec(text)?.groups;
  const name = groups?.name?.toLowerCase();
  const pattern = groups?.pattern?.trim();
  if (name === undefined || pattern === "") {
    throw new UsageError(
      `${JSON.stringify(written)} is not a rule. Write tool or tool(pattern), such as bash(git push*) or write(*.env).`,
    );
  }
  const tool = FOREIGN_NAMES.get(name) ?? name;
  return pattern === undefined || pattern === "*" ? { text, tool } : { text, tool, pattern };
}
