import { basename } from "node:path";
import type { McpServer, OAuthSettings, RemoteServer } from "../../../protocol/mcp-server.ts";
import { UsageError, within } from "../../../system/errors.ts";
import { MANAGED_SERVERS } from "../claude/managed.ts";
import { sidesOf } from "../claude/settings.ts";
import type { Findings } from "../findings.ts";
import type { Layer } from "../layers.ts";
import { isWebAddress } from "../models/providers.ts";
import { commandFrom, pathFrom, type Where } from "../paths.ts";
import { expandVariables } from "../variables.ts";
import { banOn, type Identity } from "./claude-lists.ts";
import type { McpEntry } from "./entry.ts";
import { loginFile } from "./logins.ts";
import { checkTransport, errorIn, type McpFile } from "./mcp-file.ts";

/** A `${NAME}` in a server's entry is a way into its environment, so it is looked up where commands would find it. */
type Context = Where & { commandEnv?: NodeJS.ProcessEnv; isSandboxed?: boolean };
type Expand = (value: string | number | boolean) => string;

/** For one name the last layer wins. A server that is malformed, or needs an unset variable, is unavailable. */
export function mcpServersOf(layers: Layer[], errors: McpFile["errors"], where: Context, findings: Findings) {
  const winners = new Map<string, { entry: McpEntry; layer: Layer }>();
  const managed = layers.find(({ source, inProject }) => !inProject && basename(source) === MANAGED_SERVERS);
  for (const layer of layers) {
    for (const [name, entry] of Object.entries(layer.values.mcpServers ?? {})) {
      if (managed && layer !== managed && isClaudeCodes(layer)) {
        findings.drop(layer.source, `the MCP server ${name}: ${managed.source} has all that Claude Code may start`);
        continue;
      }
      const loser = winners.get(name)?.layer;
      if (loser) findings.drop(loser.source, `the MCP server ${name}: the entry in ${layer.source} replaces it`);
      winners.set(name, { entry, layer });
    }
  }
  const mcpServers: Record<string, McpServer> = {};
  const unavailableServers = Object.fromEntries(Object.entries(errors).filter(([name]) => !winners.has(name)));
  for (const [name, { entry, layer }] of winners) {
    if (Object.hasOwn(errors, name)) findings.drop(layer.source, `another entry for ${name}: ${errors[name]}`);
    within(`${layer.source}: mcpServers.${name}`, () => checkTransport(entry));
    // Nobody chose it for Brood, and it would be a way round the sandbox.
    if (where.isSandboxed && layer.program && !entry.disabled) {
      findings.warn(
        `The MCP server ${name} of ${layer.source} is off, since it would run outside the sandbox. To have it, name it in Brood's settings.`,
      );
      continue;
    }
    let made: ReturnType<typeof serverOf> | undefined;
    try {
      made = entry.disabled ? undefined : serverOf(name, entry, layer, where);
    } catch (error) {
      unavailableServers[name] = errorIn(layer.source, name, error);
      continue;
    }
    const address = made && { name, ...made.address };
    const ban = address
      ? sidesOf(where.claude)
          .map((files) => banOn(address, files))
          .find(Boolean)
      : "it is disabled";
    if (made && !ban) {
      mcpServers[name] = made.server;
      findings.find("MCP server", name, layer.source);
    } else findings.drop(layer.source, `the MCP server ${name}: ${ban}`);
  }
  return { mcpServers, unavailableServers };
}

const isClaudeCodes = ({ program, source, package: from }: Layer) =>
  program === "claude" || (!from && basename(source) === ".mcp.json");

function serverOf(
  name: string,
  entry: McpEntry,
  layer: Layer,
  { project, env, commandEnv = env }: Context,
): { server: McpServer; address: Identity } {
  const packages = layer.package?.variables;
  const variables = { workspaceFolder: project, CLAUDE_PROJECT_DIR: project, ...commandEnv, ...packages };
  const expand: Expand = (value) => expandVariables(value, variables);

  const { exposure = "deferred", toolExposure, command = "", args = [], cwd } = entry;
  const exposures = { exposure, ...(toolExposure && { toolExposure }) };
  if (entry.url) {
    const server = remoteOf(name, entry, expand, env);
    return { server: { ...exposures, ...server }, address: { url: server.url } };
  }
  const words = [command, ...args].map(expand);
  const [program = "", ...rest] = commandFrom(layer.folder, words, env);
  const server = { ...exposures, command: program, args: rest, env: { ...packages, ...expandAll(entry.env, expand) } };
  return {
    server: cwd ? { ...server, cwd: pathFrom(layer.folder, expand(cwd), env) } : server,
    address: { command: words },
  };
}

function remoteOf(name: string, entry: McpEntry, expand: Expand, env: NodeJS.ProcessEnv): RemoteServer {
  const url = expand(entry.url ?? "");
  if (!isWebAddress(url)) throw new UsageError("The url must start with http:// or https://.");
  const headers = expandAll(entry.headers, expand);
  const server = { url, headers, ...(entry.type === "sse" && { isSse: true }) };
  if (Object.keys(headers).some((header) => header.toLowerCase() === "authorization")) return server;
  const { callbackPort, ...texts } = entry.oauth ?? {};
  const oauth: OAuthSettings = { ...expandAll(texts, expand), callbackPort, file: loginFile(name, url, env) };
  return { ...server, oauth };
}

const expandAll = (values: McpEntry["env"] = {}, expand: Expand) =>
  Object.fromEntries(Object.entries(values).map(([name, value]) => [name, expand(value)]));
