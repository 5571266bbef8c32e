import { FOREIGN_NAMES, parseRule } from "../../../protocol/rules/rule.ts";
import { UsageError } from "../../../system/errors.ts";
import { nearest, suggest } from "../nearest.ts";
import type { AgentEntry } from "../settings-file.ts";

export const READING_TOOLS = ["read", "grep", "find", "ls", "ask"];
const DELEGATION = ["delegate", "agents"];
const BUILT_IN = [...READING_TOOLS, "write", "edit", "bash", ...DELEGATION, "tool_search", "codemode"];

/** By lower-case name: Brood's own tools and other programs' names for them. One of theirs both starts and manages children. */
const EQUIVALENTS = new Map<string, string[]>([
  ...BUILT_IN.map((name): [string, string[]] => [name, [name]]),
  ...Array.from(FOREIGN_NAMES, ([name, own]): [string, string[]] => [name, own === "delegate" ? DELEGATION : [own]]),
]);

/** Where tools that are not built in can come from. Their names are known only once a worker has loaded them. */
export interface ToolSources {
  servers: string[];
  hasExtensions: boolean;
}

/** The name of an MCP server stands for all of its tools. */
export const isCoveredBy = (name: string, tool: string) => `${tool}__`.startsWith(`${name}__`);

/** Brood's names for a tool, or undefined when it has no such tool. */
export function toolsNamed(written: string, { servers, hasExtensions }: ToolSources): string[] | undefined {
  // Pi writes `mcp:server` and `mcp:server/tool`.
  const name = written
    .trim()
    .replace(/^mcp:([^/]+)\/?(.*)/, (_, server, tool) => `mcp__${server}__${tool || "*"}`)
    .replace(/__\*$/, "");
  if (!/^[\w.-]+$/.test(name)) return undefined;
  const isServed = servers.some((server) => isCoveredBy(`mcp__${server}`, name));
  const mayExist = name.startsWith("mcp__") ? isServed : hasExtensions;
  return EQUIVALENTS.get(name.toLowerCase()) ?? (mayExist ? [name] : undefined);
}

/** For lists that were written for Brood, where an unknown name is a slip. */
export function checkTools(names: string[], sources: ToolSources): string[] {
  const valid = [...BUILT_IN, ...sources.servers.map((server) => `mcp__${server}`)];
  const tools = names.flatMap((name) => {
    const known = toolsNamed(name, sources);
    if (!known) throw new UsageError(`Unknown tool "${name}". ${suggest(name, valid)}`);
    return known;
  });
  return [...new Set(tools)];
}

/** A rule with a slip in its tool's name would never match. One for a tool of another program is harmless. */
export function checkRules(permissions: AgentEntry["permissions"], sources: ToolSources): void {
  for (const { text, tool } of Object.values(permissions ?? {})
    .flat()
    .map(parseRule))
    checkSpelling(tool, sources, `The rule "${text}"`);
}

export function checkSpelling(tool: string, sources: ToolSources, subject: string): void {
  const meant = !tool.includes("*") && !toolsNamed(tool, sources) && nearest(tool, BUILT_IN);
  if (meant) throw new UsageError(`${subject} names no tool. Did you mean "${meant}"?`);
}

/** What `--tools` and `--read-only` leave to the whole tree. */
export function toolBound(tools: string[] | undefined, readOnly: boolean): string[] | undefined {
  if (!readOnly) return tools;
  return [...READING_TOOLS, ...DELEGATION].filter((name) => tools?.includes(name) ?? true);
}
