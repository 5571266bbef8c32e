import { dirname } from "node:path";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { isRecord } from "../../../system/is-record.ts";
import { isPresent, readJson } from "../files.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { valueAt } from "../validate.ts";
import type { McpEntry } from "./entry.ts";
import { entryOf } from "./foreign-entry.ts";

export interface McpFile {
  layer: Layer;
  /** By name: why an entry cannot be used. */
  errors: Record<string, string>;
}

/** A `.mcp.json`, as a layer of a project's settings. Other programs read it too, so their keys are no error. */
export function readMcpFile(source: string, findings: Findings): McpFile | undefined {
  return isPresent(source) ? mcpFileOf(readJson(source), source, findings) : undefined;
}

/** The same for what has been parsed. `adapt` is for what only one program means by an entry. */
export function mcpFileOf(
  file: unknown,
  source: string,
  findings: Findings,
  adapt = (entry: McpEntry) => entry,
): McpFile {
  const mcpServers: Record<string, McpEntry> = {};
  const errors: McpFile["errors"] = {};
  for (const [name, written] of Object.entries(serversIn(file, source, findings))) {
    try {
      const drop = (key: string, reason: string) => findings.drop(source, `the key ${key} of ${name}: ${reason}`);
      const entry = checkTransport(adapt(entryOf(written, drop)));
      if (isBrood(entry)) findings.drop(source, `the MCP server ${name}: it is Brood itself`);
      else mcpServers[name] = entry;
    } catch (error) {
      errors[name] = errorIn(source, name, error);
    }
  }
  return { layer: { source, folder: dirname(source), inProject: true, values: { mcpServers } }, errors };
}

/** They are under `mcpServers`, under `servers`, or at the top. */
export function serversIn(file: unknown, source: string, findings: Findings): Record<string, unknown> {
  const key = ["mcpServers", "servers"].find((key) => valueAt(file, key) !== undefined);
  const servers = key ? (valueAt(file, key) ?? {}) : file;
  if (!isRecord(file) || !isRecord(servers))
    throw new UsageError('It must be an object, such as {"mcpServers": {"NAME": {"command": "…"}}}.');
  for (const other of Object.keys(file)) {
    if (key && ![key.toLowerCase(), "$schema"].includes(other.toLowerCase()))
      findings.drop(source, `the key ${other}: Brood reads only the servers`);
  }
  return Object.fromEntries(Object.entries(servers).filter(([name]) => name !== "$schema"));
}

export const errorIn = (source: string, name: string, error: unknown) =>
  `The MCP server ${name} in ${source} cannot start: ${messageOf(error)}`;

export function checkTransport(entry: McpEntry): McpEntry {
  if (!entry.disabled && !entry.command === !entry.url)
    throw new UsageError("The server needs either a command or a url.");
  return entry;
}

/** Such an entry is meant for other programs. Through it an agent could start runs that none of its limits bind. */
function isBrood({ command, args = [] }: McpEntry): boolean {
  return args.includes("mcp") && [command, ...args].some((word) => /(^|\/)brood(\.js|@[\w.-]+)?$/.test(String(word)));
}
