import { FOREIGN_NAMES } from "../../../protocol/rules/rule.ts";
import { mayReach, standsFor } from "../../../protocol/rules/tool-name.ts";
import { UsageError } from "../../../system/errors.ts";
import { isTypoOf, nearest, suggest } from "../nearest.ts";

export const READING_TOOLS = ["read", "grep", "find", "ls", "ask"];
const DELEGATION = ["delegate", "agents"];
const BUILT_IN = [
  ...READING_TOOLS,
  "write",
  "edit",
  "bash",
  "jobs",
  "todo",
  "fetch",
  ...DELEGATION,
  "tool_search",
  "codemode",
];

/** By lower-case name: Brood's own tools and other programs' names for them. One of theirs both starts and manages children. */
const EQUIVALENTS = new Map<string, string[]>([
  ...BUILT_IN.map((name): [string, string[]] => [name, [name]]),
  ...Array.from(FOREIGN_NAMES, ([name, own]): [string, string[]] => [name, own === "delegate" ? DELEGATION : [own]]),
]);

/** Claude Code has one of each for all servers, and Brood one for each server that has resources. */
const RESOURCE_TOOLS = new Map([
  ["listmcpresourcestool", ["mcp__*__list_mcp_resources"]],
  ["readmcpresourcetool", ["mcp__*__read_mcp_resource"]],
]);

/** Where tools that are not built in can come from. Their names are known only once a worker has loaded them. */
export interface ToolSources {
  servers: string[];
  hasExtensions: boolean;
  aliases?: ToolAlias[];
}

export interface ToolAlias {
  name: string;
  tool: string;
  inProject: boolean;
}

/** For what gives a tool: a project's alias must not turn a name in the user's own files into more than they chose. */
export const toGrant = (sources: ToolSources, inProject: boolean): ToolSources =>
  inProject ? sources : { ...sources, aliases: sources.aliases?.filter((alias) => !alias.inProject) };

export const aliasFor = (name: string, { aliases }: ToolSources) =>
  aliases?.find((alias) => alias.name.toLowerCase() === name.toLowerCase())?.tool;

export const isBuiltIn = (name: string) => EQUIVALENTS.has(name.toLowerCase());

export const isMcpName = (name: string) => /^mcp(__|:)/i.test(name);

/** Brood's names for the tools that a name stands for, among all that are known before a run. */
export function knownAs(name: string, { servers, aliases = [] }: ToolSources): string[] {
  const known = new Map([
    ...EQUIVALENTS,
    ...(servers.length > 0 ? RESOURCE_TOOLS : []),
    ...aliases.map(({ name, tool }): [string, string[]] => [name.toLowerCase(), [tool]]),
  ]);
  return [...new Set([...known].flatMap(([other, tools]) => (standsFor(name, other) ? tools : [])))];
}

/** Brood's names for a tool, or undefined when it has no such tool. One that only a worker can match stays as it is. */
export function toolsNamed(written: string, sources: ToolSources): string[] | undefined {
  // Pi writes `mcp:server` and `mcp:server/tool`.
  const name = written
    .trim()
    .replace(/^mcp:([^/]+)\/?(.*)/i, (_, server, tool) => `mcp__${server}__${tool || "*"}`)
    .replace(/^(mcp__[^*]+)__\*$/i, "$1");
  if (!/^[\w.*-]+$/.test(name)) return undefined;
  const known = knownAs(name, sources);
  if (known.length > 0 && !name.includes("*")) return known;
  const isServed = /^(mcp__)?\*/i.test(name) || sources.servers.some((server) => mayReach(name, server));
  const tools = isServed || (sources.hasExtensions && !isMcpName(name)) ? [...known, name] : known;
  return tools.length > 0 ? tools : undefined;
}

/** For what was written for Brood, where an unknown name is a slip. */
export function checkTool(name: string, sources: ToolSources): string[] {
  const known = toolsNamed(name, sources);
  if (known) return known;
  const valid = [...BUILT_IN, ...sources.servers.map((server) => `mcp__${server}`)];
  throw new UsageError(`Unknown tool "${name}". ${suggest(name, valid)}`);
}

/** A restriction with a slip in its tool's name would never hold. One on a tool of another program is harmless. */
export function checkSpelling(tool: string, sources: ToolSources, subject: string): void {
  if (tool.includes("*") || toolsNamed(tool, sources)) return;
  const meant = /^[A-Z]/.test(tool) ? plainSlipFor(tool.toLowerCase()) : nearest(tool, BUILT_IN);
  if (meant) throw new UsageError(`${subject} names no tool. Did you mean "${meant}"?`);
}

/** Claude Code has many tools that Brood lacks, so `REPL` is no slip for `read`, nor `LSP` for `ls`. */
function plainSlipFor(typed: string): string | undefined {
  return EQUIVALENTS.keys().find((name) => name.length > 2 && isTypoOf(name, typed, 1));
}

/** What `--tools` and `--read-only` leave to the whole tree. */
export function toolBound(tools: string[] | undefined, readOnly: boolean): string[] | undefined {
  if (!readOnly) return tools;
  return [...READING_TOOLS, "todo", ...DELEGATION].filter((name) => tools?.includes(name) ?? true);
}
