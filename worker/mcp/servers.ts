import { setTimeout as sleep } from "node:timers/promises";
import type { Assignment, McpServer, ToolScope } from "../../protocol/assignment.ts";
import { messageOf } from "../../protocol/errors.ts";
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
  close(): Promise<void>;
}

export interface Deferred {
  servers: string[];
  /** Those of the servers that have answered so far. */
  tools(): Tool[];
  /** Resolves when each has answered or been given up. */
  ready: Promise<unknown>;
}

/** Starts the servers that the agent may use. One that does not start is a warning, and has no tools. */
export async function openServers(assignment: Assignment, supervisor: Supervisor): Promise<Servers | undefined> {
  const scope = assignment.tools;
  const wanted = Object.entries(assignment.mcpServers).filter(([name, server]) => isUsed(name, server, scope));
  if (wanted.length === 0) return undefined;
  const { Connection } = await import("./connection.ts");

  const servers = wanted.map(([name, settings]) => {
    const connection = new Connection(name, settings, assignment.run, supervisor);
    const tools: Tool[] = [];
    const isOurs = (tool: Tool) => isInScope([...namesOf(tool), ...prefixesOf(name)], scope);
    const ready = connection.listTools().then(
      (listed) => tools.push(...listed.filter(isOurs)),
      (error) => connection.isClosed || supervisor.warn(`${messageOf(error)}\nAgents go on without its tools.`),
    );
    return { name, exposure: settings.exposure, connection, tools, ready };
  });
  const exposed = (exposure: string) => servers.filter((server) => server.exposure === exposure);
  const toolsOf = (some: typeof servers) => uniqueByName(some.flatMap(({ tools }) => tools));

  const named = [...(scope.only ?? []), ...assignment.foundTools];
  const canWait = ({ name, exposure }: (typeof servers)[number]) =>
    exposure === "deferred" && !namesToolOf(name, named);
  await Promise.all(
    servers.map((server) =>
      canWait(server) ? Promise.race([server.ready, sleep(HEAD_START_MS, undefined, { ref: false })]) : server.ready,
    ),
  );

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
    },
    all: () => toolsOf(servers),
    close: async () => void (await Promise.all(servers.map(({ connection }) => connection.close()))),
  };
}

function isUsed(name: string, { exposure }: McpServer, { only, except, within }: ToolScope): boolean {
  const namesWhole = (list: string[]) => prefixesOf(name).some((prefix) => list.includes(prefix));
  const allows = (list?: string[]) => !list || namesWhole(list) || namesToolOf(name, list);
  return exposure !== "hidden" && !namesWhole(except) && allows(only) && allows(within);
}

const prefixesOf = (server: string) => [`mcp__${server}`, acceptableName(`mcp__${server}`)];
const namesOf = ({ name, aliases = [] }: Tool) => [name, ...aliases];
const namesToolOf = (server: string, names: string[]) =>
  prefixesOf(server).some((prefix) => names.some((name) => name.startsWith(`${prefix}__`)));

/** The APIs refuse a request that declares one name twice. */
const uniqueByName = (tools: Tool[]) => [...new Map(tools.map((tool) => [tool.name, tool])).values()];
