import type { RuleSet } from "../../protocol/rules/rule.ts";
import { parseRule } from "../../protocol/rules/rule.ts";
import { UsageError } from "../../system/errors.ts";
import { type ToolSources, toolsNamed } from "./agents/tool-names.ts";
import { inClaudeFile } from "./claude-settings.ts";
import type { Findings } from "./findings.ts";
import { claudeFolder, type Where } from "./paths.ts";
import { isMap, valueAt } from "./validate.ts";

/** The `deny` and `ask` rules of Claude Code's settings. They only restrict, so they need no trust. */
export function readClaudeRules({ claude, env }: Where, tools: ToolSources, findings: Findings): RuleSet[] {
  return claude.flatMap(({ path, scope, values }) => {
    const drop = (what: string) => findings.drop(path, what);
    const [deny = [], ask = []] = inClaudeFile(path, () =>
      rulesIn(valueAt(values, "permissions"), drop).map((rules, index) =>
        rules.flatMap((rule) => {
          const name = /^\s*([\w.*-]*)/.exec(rule)?.[1] ?? "";
          if (name.includes("*") || toolsNamed(name, tools))
            return translate(rule, { isDenial: index === 0, root: scope === "user" ? claudeFolder(env) : undefined });
          drop(`the rule ${rule}: Brood has no such tool`);
          return [];
        }),
      ),
    );
    // In Claude Code no `allow` lifts an `ask`.
    return deny.length + ask.length > 0 ? [{ deny, ask, allow: [], origin: "claude" as const }] : [];
  });
}

/** The `deny` rules and the `ask` rules. */
function rulesIn(permissions: unknown, drop: (what: string) => void): string[][] {
  return pick(permissions, "permissions", ["deny", "ask"], (what) => drop(`${what} of permissions`)).map((rules) => {
    const list = rules ?? [];
    if (Array.isArray(list) && list.every((rule) => typeof rule === "string")) return list;
    throw new UsageError('permissions.deny and permissions.ask must be lists of rules, such as ["Read(./.env)"].');
  });
}

/** The values of these keys, in any letter case. */
function pick(section: unknown, name: string, keys: string[], drop: (what: string) => void): unknown[] {
  const map = section ?? {};
  if (!isMap(map)) throw new UsageError(`${name} must be an object.`);
  const entries = Object.entries(map).filter(([key]) => key !== "$schema");
  for (const [key] of entries) if (!keys.includes(key.toLowerCase())) drop(`the key ${key}`);
  return keys.map((wanted) => entries.find(([key]) => key.toLowerCase() === wanted)?.[1]);
}

/** A rule, and those that Brood needs beside it to restrict as much. `root` is where a leading slash starts. */
function translate(written: string, { isDenial, root }: { isDenial: boolean; root?: string }): string[] {
  const { text, tool, pattern } = parseRule(written);
  if (pattern === undefined) return tool === "edit" ? [text, "write"] : [text];
  if (!["read", "edit", "write"].includes(tool)) return [text];
  const others = [
    root && /^\/[^/]/.test(pattern) && `/${root}${pattern}`,
    // A folder with no path before it is guarded at any depth.
    /^(?!(\.\.?|~|\*\*)\/)[^/]+\/\*\*$/.test(pattern) && `**/${pattern}`,
  ].filter((other) => other);
  const unwritable = tool === "read" && isDenial ? [pattern, ...others] : [];
  return [text, ...others.map((other) => `${tool}(${other})`), ...unwritable.map((each) => `write(${each})`)];
}
