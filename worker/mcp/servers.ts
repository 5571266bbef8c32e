import { setTimeout as sleep } from "node:timers/promises";
import type { Assignment } from "../../protocol/assignment.ts";
import { acceptableName, type Exposure } from "../../protocol/mcp-server.ts";
import type { ToolScope } from "../../protocol/tool-scope.ts";
import { isInScope } from "../scope.ts";
import type { Supervisor } from "../supervisor.ts";
import type { Tool } from "../tools/tool.ts";
import { Server } from "./server.ts";
import type { ServerTool } from "./tools.ts";

/** The first request does not need a deferred server, and waits no longer for it. A search waits for the rest. */
const HEAD_START_MS = 3000;

/** One agent's MCP tools as they are now, by their exposure. Each list is in the order of the servers, then of names. */
export interface Servers {
  readonly direct: Tool[];
  readonly forScripts: Tool[];
  deferred?: Deferred;
  all(): Tool[];
  /** For the system prompt: the instructions for the tools that need no search, and the servers that did not start. */
  notice(): string | undefined;
  hasStartedAny(): boolean;
  close(): Promise<void>;
}

export interface Deferred {
  servers: string[];
  /** Those of the servers that have answered so far. */
  tools(): Tool[];
  /** Resolves when each has answered or been given up. */
  prepare(): Promise<unknown>;
  /** For a search's result: the instructions for the tools that it has found, and the servers that did not start. */
  notice(found: Tool[]): string | undefined;
}

/** Learns what the agent's servers offer. Throws when one that a list of its tools names does not start. */
export async function openServers(assignment: Assignment, supervisor: Supervisor): Promise<Servers | undefined> {
  const scope = assignment.tools;
  const asked = [...(scope.only ?? []), ...(scope.within ?? [])];
  const unavailable = Object.entries(assignment.unavailableServers)
    .filter(([name]) => isUsed(name, scope))
    .map(([name, failure]) => ({ name, failure }));
  for (const { name, failure } of unavailable) supervisor.warn(failure, name);
  const servers = Object.entries(assignment.mcpServers)
    .map(([name, settings]) => new Server(name, settings, assignment, supervisor))
    .filter((server) => server.exposes("direct", "deferred", "codemode") && isUsed(server.name, scope));
  if (servers.length + unavailable.length === 0) return undefined;

  const openings = servers.map((server) => {
    // An agent must not begin without what its own list names, so another's copy is no proof.
    const mustStart = isNamed(server.name, asked);
    const isNeeded = mustStart || server.exposes("direct", "codemode") || isNamed(server.name, assignment.foundTools);
    return { isNeeded, done: mustStart ? server.start() : server.learn({ isNeeded }) };
  });
  const headStart = sleep(HEAD_START_MS, undefined, { ref: false });
  await Promise.all(openings.map(({ isNeeded, done }) => (isNeeded ? done : Promise.race([done, headStart]))));
  const failed = () => [...unavailable, ...servers].filter(({ failure }) => failure !== undefined);
  for (const { name, failure } of failed())
    if (isNamed(name, asked)) throw new Error(`The agent's tools name a server that it cannot have. ${failure}`);

  const ours = ({ name, tools }: Server) =>
    tools.filter((tool) => tool.exposure !== "hidden" && isInScope([...namesOf(tool), ...prefixesOf(name)], scope));
  const exposed = (exposure: Exposure) =>
    uniqueByName(servers.flatMap(ours).filter((tool) => tool.exposure === exposure));
  // A tool that the agent's own list names has no need to be searched for.
  const isChosen = (tool: ServerTool) => namesOf(tool).some((name) => scope.only?.includes(name));
  const opened = Promise.all(openings.map(({ done }) => done));
  void opened.then(() => {
    const offers = servers.map((server) => ({ name: server.name, tools: ours(server) }));
    for (const message of lostTools(offers, asked, scope)) supervisor.warn(message);
  });

  // Chosen once, since a change to the system prompt costs the whole cache.
  const inPrompt = servers.filter((server) =>
    ours(server).some((tool) => tool.exposure !== "deferred" || isChosen(tool)),
  );
  const instructions = instructionsOf(inPrompt);
  const withLacking = (parts: string[]) => [...parts, ...lacking(failed())].join("\n\n") || undefined;
  const deferred = servers.filter((server) => server.exposes("deferred"));
  return {
    get direct() {
      return uniqueByName([...exposed("direct"), ...exposed("deferred").filter(isChosen)]);
    },
    get forScripts() {
      return exposed("codemode");
    },
    deferred: deferred[0] && {
      servers: deferred.map(({ name }) => name),
      tools: () => exposed("deferred"),
      prepare: () => opened.then(() => Promise.all(deferred.map((server) => server.prepareSearch()))),
      notice(found) {
        const isFound = (server: Server) => server.tools.some((tool) => found.includes(tool));
        return withLacking(instructionsOf(deferred.filter((server) => !inPrompt.includes(server) && isFound(server))));
      },
    },
    notice: () => withLacking(instructions),
    all: () => uniqueByName(servers.flatMap(ours)),
    hasStartedAny: () => servers.some(({ hasStarted }) => hasStarted),
    close: async () => void (await Promise.all(servers.map((server) => server.close()))),
  };
}

const instructionsOf = (servers: Server[]) =>
  servers.flatMap(({ name, instructions }) =>
    instructions ? `The MCP server ${name} says of its tools:\n${instructions}` : [],
  );

function lacking(servers: { name: string }[]): string[] {
  if (servers.length === 0) return [];
  const names = servers.map(({ name }) => name).sort();
  return [
    `These MCP servers did not start, so you lack their tools: ${names.join(", ")}. If your task needs them, say so in your answer.`,
  ];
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
const uniqueByName = <Named extends Tool>(tools: Named[]) => [
  ...new Map(tools.map((tool) => [tool.name, tool])).values(),
];
