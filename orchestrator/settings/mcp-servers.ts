import { dirname } from "node:path";
import type { McpServer } from "../../protocol/mcp-server.ts";
import { messageOf, UsageError, within } from "../../system/errors.ts";
import { isPresent, readJson } from "./files.ts";
import type { Findings } from "./findings.ts";
import type { Layer } from "./layers.ts";
import { McpEntry } from "./mcp-entry.ts";
import { isWebAddress } from "./models/providers.ts";
import { commandFrom, type Folders, pathFrom } from "./paths.ts";
import { isMap, validate } from "./validate.ts";
import { expandVariables } from "./variables.ts";

/** A `${NAME}` in a server's entry is a way into its environment, so it is looked up where commands would find it. */
type Where = Folders & { commandEnv?: NodeJS.ProcessEnv };

export interface McpFile {
  layer: Layer;
  /** By name: why an entry cannot be used. */
  errors: Record<string, string>;
}

/** The project's `.mcp.json`, as a layer of settings. Other programs read it too, so their keys are no error. */
export function readMcpFile(source: string, findings: Findings): McpFile | undefined {
  if (!isPresent(source)) return undefined;
  const file = readJson(source);
  const servers = isMap(file) ? (file.mcpServers ?? file.servers ?? file) : file;
  if (!isMap(servers))
    throw new UsageError('It must be an object, such as {"mcpServers": {"NAME": {"command": "…"}}}.');
  const mcpServers: Record<string, McpEntry> = {};
  const errors: McpFile["errors"] = {};
  for (const [name, entry] of Object.entries(servers).filter(([name]) => name !== "$schema")) {
    try {
      const own = isMap(entry) ? ownKeys(entry, (key) => findings.drop(source, `the key ${key} of ${name}`)) : entry;
      const server = checkTransport(validate(McpEntry, own));
      if (isBrood(server)) findings.drop(source, `the MCP server ${name}: it is Brood itself`);
      else mcpServers[name] = server;
    } catch (error) {
      errors[name] = errorIn(source, name, error);
    }
  }
  return { layer: { source, folder: dirname(source), inProject: true, values: { mcpServers } }, errors };
}

/** For one name the last layer wins. A server that is malformed, or needs an unset variable, is unavailable. */
export function mcpServersOf(layers: Layer[], errors: McpFile["errors"], where: Where, findings: Findings) {
  const winners = new Map(
    layers.flatMap((layer) =>
      Object.entries(layer.values.mcpServers ?? {}).map(([name, entry]) => [name, { entry, layer }] as const),
    ),
  );
  const mcpServers: Record<string, McpServer> = {};
  const unavailableServers = Object.fromEntries(Object.entries(errors).filter(([name]) => !winners.has(name)));
  for (const [name, { entry, layer }] of winners) {
    if (entry.disabled) {
      findings.drop(layer.source, `the MCP server ${name}: it is disabled`);
      continue;
    }
    within(`${layer.source}: mcpServers.${name}`, () => checkTransport(entry));
    try {
      mcpServers[name] = serverOf(entry, layer.folder, where);
      findings.find("MCP server", name, layer.source);
    } catch (error) {
      unavailableServers[name] = errorIn(layer.source, name, error);
    }
  }
  return { mcpServers, unavailableServers };
}

const errorIn = (source: string, name: string, error: unknown) =>
  `The MCP server ${name} in ${source} cannot start: ${messageOf(error)}`;

function ownKeys(entry: Record<string, unknown>, drop: (key: string) => void): Record<string, unknown> {
  const foreign = Object.keys(entry).filter((key) => !Object.hasOwn(McpEntry.properties, key));
  const fence = foreign.find(
    (key) => /^(include|exclude|disabled|enabled|allowed)_?tools$/i.test(key) && `${entry[key]}`,
  );
  if (fence) throw new UsageError(`Brood cannot enforce its ${fence}. Use a deny rule, such as mcp__SERVER__TOOL.`);
  for (const key of foreign.filter((key) => key !== "enabled")) drop(key);
  const own = Object.fromEntries(Object.entries(entry).filter(([key]) => !foreign.includes(key)));
  return entry.enabled === false ? { ...own, disabled: true } : own;
}

/** Such an entry is meant for other programs. Through it an agent could start runs that none of its limits bind. */
function isBrood({ command, args = [] }: McpEntry): boolean {
  return args.includes("mcp") && [command, ...args].some((word) => /(^|\/)brood(\.js|@[\w.-]+)?$/.test(String(word)));
}

function checkTransport(entry: McpEntry): McpEntry {
  if (!entry.disabled && !entry.command === !entry.url)
    throw new UsageError("The server needs either a command or a url.");
  return entry;
}

function serverOf(entry: McpEntry, folder: string, { project, env, commandEnv = env }: Where): McpServer {
  const variables: NodeJS.ProcessEnv = { workspaceFolder: project, CLAUDE_PROJECT_DIR: project, ...commandEnv };
  const expand = (value: string | number | boolean) => expandVariables(value, variables);
  const expandAll = (values: McpEntry["env"] = {}) =>
    Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value)]));

  const { exposure = "deferred", command = "", args = [], cwd } = entry;
  if (entry.url) {
    const url = expand(entry.url);
    if (!isWebAddress(url)) throw new UsageError("The url must start with http:// or https://.");
    return { exposure, url, headers: expandAll(entry.headers) };
  }
  const [program = "", ...rest] = commandFrom(folder, [command, ...args].map(expand), env);
  const server = { exposure, command: program, args: rest, env: expandAll(entry.env) };
  return cwd ? { ...server, cwd: pathFrom(folder, expand(cwd), env) } : server;
}
