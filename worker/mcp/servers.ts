import { setTimeout as sleep } from "node:timers/promises";
import type { Assignment } from "../../protocol/assignment.ts";
import type { ToolScope } from "../../protocol/tool-scope.ts";
import { messageOf } from "../../system/errors.ts";
import { isInScope } from "../scope.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Tool } from "../tools/tool.ts";
import { acceptableName } from "./declarations.ts";

/** The first request does not need a deferred server, and waits no longer for it. A search waits for the rest. */
const HEAD_START_MS = 3000;

/** One agent's MCP tools, by their exposure. Each list is in the order of the servers, and then of the names. */
export interface Servers {
  direct: Tool[];
  forScripts: Tool[];
  deferred?: Deferred;
  all(): Tool[];
  /** Tells the agent of the servers that are known by now not to have started. */
  notice(): string | undefined;
  close(): Promise<void>;
}

export interface Deferred {
  servers: string[];
  /** Those of the servers that have answered so far. */
  tools(): Tool[];
  /** Resolves when each has answered or been given up. */
  ready: Promise<unknown>;
  notice: Servers["notice"];
}

/** Starts the servers that the agent may use. Throws when one that a list of its tools names does not start. */
export async function openServers(assignment: Assignment, supervisor: Supervisor): Promise<Servers | undefined> {
  const scope = assignment.tools;
  const asked = [...(scope.only ?? []), ...(scope.within ?? [])];
  const failures = new Map<string, string>();
  const noteFailure = (server: string, message: string) => {
    failures.set(server, message);
    supervisor.warn(message, server);
  };
  for (const [name, reason] of Object.entries(assignment.unavailableServers))
    if (isUsed(name, scope)) noteFailure(name, `The MCP server ${name} did not start: ${reason}`);
  const wanted = Object.entries(assignment.mcpServers).filter(
    ([name, { exposure }]) => exposure !== "hidden" && isUsed(name, scope),
  );
  if (wanted.length + failures.size === 0) return undefined;
  const { Connection } = await import("./connection.ts");

  const servers = wanted.map(([name, settings]) => {
    const connection = new Connection(name, settings, assignment, supervisor);
    const tools: Tool[] = [];
    const isOurs = (tool: Tool) => isInScope([...namesOf(tool), ...prefixesOf(name)], scope);
    const ready = connection.listTools().then(
      (listed) => tools.push(...listed.filter(isOurs)),
      (error) => connection.isClosed || noteFailure(name, messageOf(error)),
    );
    return { name, exposure: settings.exposure, connection, tools, ready };
  });
  const exposed = (exposure: string) => servers.filter((server) => server.exposure === exposure);
  const toolsOf = (some: typeof servers) => uniqueByName(some.flatMap(({ tools }) => tools));

  const canWait = ({ name, exposure }: (typeof servers)[number]) =>
    exposure === "deferred" && !isNamed(name, [...asked, ...assignment.foundTools]);
  await Promise.all(
    servers.map((server) =>
      canWait(server) ? Promise.race([server.ready, sleep(HEAD_START_MS, undefined, { ref: false })]) : server.ready,
    ),
  );
  for (const [name, message] of failures)
    if (isNamed(name, asked)) throw new Error(`The agent's tools name a server that it cannot have. ${message}`);
  void Promise.all(servers.map(({ ready }) => ready)).then(() => {
    for (const message of lostTools(servers, asked, scope)) supervisor.warn(message);
  });
  const notice = () =>
    failures.size > 0
      ? `These MCP servers did not start, so you lack their tools: ${[...failures.keys()].sort().join(", ")}. If your task needs them, say so in your answer.`
      : undefined;

  const deferred = exposed("deferred");
  // A tool that the agent's own list names has no need to be searched for.
  const chosen = toolsOf(deferred).filter((tool) => namesOf(tool).some((name) => scope.only?.includes(name)));
  return {
    direct: uniqueByName([...toolsOf(exposed("direct")), ...chosen]),
    forScripts: toolsOf(exposed("codemode")),
    deferred: deferred[0] && {
      servers: deferred.map(({ name }) => name),
      tools: () => toolsOf(deferred),
      ready: Promise.all(deferred.map(({ ready }) => ready)),
      notice,
    },
    notice,
    all: () => toolsOf(servers),
    close: async () => void (await Promise.all(servers.map(({ connection }) => connection.close()))),
  };
}

/** Tools that a list names and no server has, and those that another of the same name hides. */
function lostTools(servers: { name: string; tools: Tool[] }[], asked: string[], scope: ToolScope): string[] {
  const all = servers.flatMap(({ tools }) => tools);
  const known = new Set(all.flatMap(namesOf));
  const isMissing = (name: string) =>
    !known.has(name) &&
    servers.some((server) => namesToolOf(server.name, [name]) && isInScope([name, ...prefixesOf(server.name)], scope));
  const shown = new Set(uniqueByName(all));
  return [
    ...asked.filter(isMissing).map((name) => `A list of tools names ${name}, which its MCP server does not have.`),
    ...all.filter((tool) => !shown.has(tool)).map(({ name }) => `Two MCP tools are named ${name}. The later is used.`),
  ];
}

function isUsed(name: string, { only, except, within }: ToolScope): boolean {
  return !namesWhole(name, except) && [only, within].every((list) => !list || isNamed(name, list));
}

const prefixesOf = (server: string) => [`mcp__${server}`, acceptableName(`mcp__${server}`)];
const namesOf = ({ name, aliases = [] }: Tool) => [name, ...aliases];
const isNamed = (server: string, names: string[]) => namesWhole(server, names) || namesToolOf(server, names);
const namesWhole = (server: string, names: string[]) => prefixesOf(server).some((prefix) => names.includes(prefix));
const namesToolOf = (server: string, names: string[]) =>
  prefixesOf(server).some((prefix) => names.some((name) => name.startsWith(`${prefix}__`)));

/** The APIs refuse a request that declares one name twice. */
const uniqueByName = (tools: Tool[]) => [...new Map(tools.map((tool) => [tool.name, tool])).values()];
