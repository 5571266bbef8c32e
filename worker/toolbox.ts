import type { Assignment } from "../protocol/assignment.ts";
import { withinOwnCopy } from "./copies.ts";
import { type Hooks, NO_HOOKS } from "./hooks.ts";
import { isGiven, isWanted, withParts } from "./scope.ts";
import type { Supervisor } from "./supervisor.ts";
import { builtInTools } from "./tools/built-in.ts";
import { supervisedTools } from "./tools/supervised.ts";
import { type Confinement, type Tool, UNCONFINED } from "./tools/tool.ts";

/** What one agent can do. */
export interface Toolbox {
  /** The system prompt, as the extensions have left it. */
  system: string;
  /** The tools of the next request. Their order is fixed, so a provider's cache holds until they change. */
  offered(): Tool[];
  /** The tools that a `codemode` script can call. */
  scriptable(): Tool[];
  /** For the system prompt: its servers' instructions, and what the agent should have and does not. */
  notice(): string | undefined;
  hooks: Hooks;
  confinement: Confinement;
  maySearch(path: string): boolean;
  /** Whether the worker is as good as new once this is closed. */
  leavesNothing: boolean;
  close(): Promise<void>;
}

/** Each part beyond the built-in tools is loaded only by an agent that has it. */
export async function openToolbox(assignment: Assignment, supervisor: Supervisor): Promise<Toolbox> {
  const { cwd, baseFolder, runFolder, outputFolder, rules, tools: scope } = assignment;
  // First and alone, because it changes the working folder for a moment.
  const sandbox =
    assignment.sandbox &&
    (await (
      await import("./sandbox.ts")
    ).confine(assignment.sandbox, { cwd, baseFolder, runFolder, outputFolder, frozen: assignment.sandbox.frozen }));
  const maySearch =
    rules.length > 0 ? (await import("../protocol/rules/verdict.ts")).searchable(rules, assignment) : () => true;
  const [extensions, mcp] = await Promise.all([
    assignment.extensions.length > 0
      ? import("./extensions/open.ts").then(({ openExtensions }) => openExtensions(assignment, supervisor))
      : undefined,
    Object.keys({ ...assignment.mcpServers, ...assignment.unavailableServers }).length > 0
      ? import("./mcp/servers.ts").then(({ openServers }) => openServers(assignment, supervisor))
      : undefined,
  ]);

  const added = scope.isReadOnly ? [] : (extensions?.tools ?? []);
  const own = [...builtInTools, ...supervisedTools(assignment, supervisor)]
    .filter(({ name }) => !added.some((tool) => tool.name === name))
    .concat(added)
    .filter((tool) => isGiven(tool, scope))
    .map((tool) => withParts(tool, rules));
  const scriptable = () => [...own, ...(mcp?.all() ?? [])];
  const search = isWanted("tool_search", mcp?.deferred !== undefined || assignment.unlisted.length > 0, scope)
    ? (await import("./mcp/search.ts")).openSearch(mcp?.deferred, assignment)
    : undefined;
  const codemode = isWanted("codemode", Boolean(mcp?.forScripts.length), scope)
    ? (await import("./codemode.ts")).codemode
    : undefined;

  return {
    system: extensions?.system ?? assignment.system,
    offered: () => [
      ...new Set([
        ...own,
        ...(mcp?.direct ?? []),
        ...(search ? [search.tool] : []),
        ...(codemode ? [codemode(mcp?.forScripts ?? [], scriptable)] : []),
        ...(search?.found() ?? []),
      ]),
    ],
    scriptable,
    notice: () => mcp?.notice(),
    hooks: extensions?.hooks ?? NO_HOOKS,
    confinement: withinOwnCopy(sandbox ?? UNCONFINED, assignment.copies),
    maySearch,
    get leavesNothing() {
      return !sandbox && !extensions && !mcp?.hasStartedAny();
    },
    async close() {
      // A job that outlives its agent's work still needs the sandbox's proxy and its temporary folder.
      const later = supervisor.jobs?.ended?.then(() => sandbox?.close()).catch(() => {});
      await Promise.all([later ? undefined : sandbox?.close(), extensions?.close(), mcp?.close()]);
    },
  };
}
