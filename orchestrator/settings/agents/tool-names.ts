import { acceptableName } from "../../../protocol/mcp-server.ts";
import { FOREIGN_NAMES } from "../../../protocol/rules/rule.ts";
import { UsageError } from "../../../system/errors.ts";
import { nearest, suggest } from "../nearest.ts";

export const READING_TOOLS = ["read", "grep", "find", "ls", "ask"];
const DELEGATION = ["delegate", "agents"];
const BUILT_IN = [...READING_TOOLS, "write", "edit", "bash", "fetch", ...DELEGATION, "tool_search", "codemode"];

/** By lower-case name: Brood's own tools and other programs' names for them. One of theirs both starts and manages children. */
const EQUIVALENTS = new Map<string, string[]>([
  ...BUILT_IN.map((name): [string, string[]] => [name, [name]]),
  ...Array.from(FOREIGN_NAMES, ([name, own]): [string, string[]] => [name, own === "delegate" ? DELEGATION : [own]]),
]);

/** Claude Code has one of each for all servers, and Brood one for each server. */
export const RESOURCE_TOOLS = new Map([
  ["listmcpresourcestool", "list_mcp_resources"],
  ["readmcpresourcetool", "read_mcp_resource"],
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

/** The name of an MCP server stands for all of its tools. */
export const isCoveredBy = (name: string, tool: string) => `${tool}__`.startsWith(`${name}__`);

/** Brood's names for a tool, or undefined when it has no such tool. */
export function toolsNamed(written: string, sources: ToolSources): string[] | undefined {
  const { servers, hasExtensions } = sources;
  // Pi writes `mcp:server` and `mcp:server/tool`.
  const name = (aliasFor(written.trim(), sources) ?? written.trim())
    .replace(/^mcp:([^/]+)\/?(.*)/, (_, server, tool) => `mcp__${server}__${tool || "*"}`)
    .replace(/__\*$/, "");
  if (!/^[\w.-]+$/.test(name)) return undefined;
  const resourceTool = RESOURCE_TOOLS.get(name.toLowerCase());
  if (resourceTool) return servers.length > 0 ? servers.map((server) => `mcp__${server}__${resourceTool}`) : undefined;
  const isServed = servers.some((server) =>
    [server, acceptableName(server)].some((spelling) => isCoveredBy(`mcp__${spelling}`, name)),
  );
  const mayExist = name.startsWith("mcp__") ? isServed : hasExtensions;
  return EQUIVALENTS.get(name.toLowerCase()) ?? (mayExist ? [name] : undefined);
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
  // Claude Code's LSP is no slip for ls.
  const meant = !/\*|^lsp$/i.test(tool) && !toolsNamed(tool, sources) && nearest(tool, BUILT_IN);
  if (meant) throw new UsageError(`${subject} names no tool. Did you mean "${meant}"?`);
}

/** What `--tools` and `--read-only` leave to the whole tree. */
export function toolBound(tools: string[] | undefined, readOnly: boolean): string[] | undefined {
  if (!readOnly) return tools;
  return [...READING_TOOLS, ...DELEGATION].filter((name) => tools?.includes(name) ?? true);
}
