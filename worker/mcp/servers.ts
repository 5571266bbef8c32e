import { setTimeout as sleep } from "node:timers/promises";
import type { Assignment } from "../../protocol/assignment.ts";
import type { Exposure } from "../../protocol/mcp-server.ts";
import { mayReach, namesOutright, namesServer, standsFor } from "../../protocol/rules/tool-name.ts";
import { isInScope, type ToolScope } from "../../protocol/tool-scope.ts";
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

  const ours = ({ tools }: Server) =>
    tools.filter((tool) => tool.exposure !== "hidden" && isInScope(namesOf(tool), scope));
  const exposed = (exposure: Exposure) =>
    uniqueByName(servers.flatMap(ours).filter((tool) => tool.exposure === exposure));
  // A tool that the agent's own list names has no need to be searched for.
  const isChosen = (tool: ServerTool) =>
    scope.only?.some((written) => !written.endsWith("*") && namesOf(tool).some((name) => namesOutright(written, name)));
  const opened = Promise.all(openings.map(({ done }) => done));
  void opened.then(() => {
    const listed = servers.filter(({ failure }) => failure === undefined);
    for (const message of [...missingTools(listed, asked, scope), ...hiddenTwins(listed.flatMap(ours))])
      supervisor.warn(message);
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

/** A slip in a list that gives leaves the agent without a tool, and one in a list that takes leaves it with one. */
function missingTools(servers: Server[], asked: string[], scope: ToolScope): string[] {
  const all = servers.flatMap(({ tools }) => tools);
  const lackedBy = (tools: Tool[]) => (written: string) =>
    servers.some(({ name }) => namesServer(written, name) && !takesWhole(written, name)) &&
    !tools.flatMap(namesOf).some((name) => standsFor(written, name));
  const shown = all.filter(({ exposure }) => exposure !== "hidden");
  return [
    ...asked.filter((written) => isInScope([written], scope)).filter(lackedBy(shown)),
    ...scope.except.filter(lackedBy(all)),
  ].map((written) => `A list of tools names ${written}, which its MCP server does not have.`);
}

function hiddenTwins(tools: Tool[]): string[] {
  const shown = new Set(uniqueByName(tools));
  return tools
    .filter((tool) => !shown.has(tool))
    .map(({ name }) => `Two MCP tools are named ${name}. The later is used.`);
}

function isUsed(server: string, { only, except, within }: ToolScope): boolean {
  const reaches = (list: string[] | undefined) => list?.some((written) => mayReach(written, server)) ?? true;
  return !except.some((written) => takesWhole(written, server)) && reaches(only) && reaches(within);
}

const namesOf = ({ name, aliases = [] }: Tool) => [name, ...aliases];
const isNamed = (server: string, list: string[]) => list.some((written) => namesServer(written, server));
const takesWhole = (written: string, server: string) => standsFor(written, `mcp__${server}__*`);

/** The APIs refuse a request that declares one name twice. */
const uniqueByName = <Named extends Tool>(tools: Named[]) => [
  ...new Map(tools.map((tool) => [tool.name, tool])).values(),
];
