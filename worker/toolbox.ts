import type { Assignment } from "../protocol/assignment.ts";
import { withinOwnCopy } from "./copies.ts";
import { type Hooks, NO_HOOKS } from "./hooks.ts";
import { isInScope, isWanted } from "./scope.ts";
import type { Supervisor } from "./supervisor.ts";
import { builtInTools } from "./tools/built-in.ts";
import { supervisedTools } from "./tools/supervised.ts";
import { type Confinement, type Tool, UNCONFINED } from "./tools/tool.ts";

/** What one agent can do. */
export interface Toolbox {
  /** The tools of the next request. The list only grows at its end, so a provider's cache of it holds. */
  offered(): Tool[];
  /** The tools that a `codemode` script can call. */
  scriptable(): Tool[];
  /** For the system prompt: what the agent should have, and does not. */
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
  const { cwd, runFolder, outputFolder, rules, tools: scope } = assignment;
  // First and alone, because it changes the working folder for a moment.
  const sandbox =
    assignment.sandbox &&
    (await (
      await import("./sandbox.ts")
    ).confine(assignment.sandbox, { cwd, runFolder, outputFolder, frozen: assignment.sandbox.frozen }));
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

  const own = [...builtInTools, ...supervisedTools(assignment, supervisor), ...(extensions?.tools ?? [])].filter(
    ({ name }) => isInScope([name], scope),
  );
  const scriptable = () => [...own, ...(mcp?.all() ?? [])];
  const forScripts = mcp?.forScripts ?? [];
  const fixed = [...own, ...(mcp?.direct ?? [])];
  const search = isWanted("tool_search", mcp?.deferred !== undefined || assignment.unlisted.length > 0, scope)
    ? (await import("./mcp/search.ts")).openSearch(mcp?.deferred, assignment)
    : undefined;
  if (search) fixed.push(search.tool);
  if (isWanted("codemode", forScripts.length > 0, scope))
    fixed.push((await import("./codemode.ts")).codemode(forScripts, scriptable));

  return {
    offered: () => (search ? [...new Set([...fixed, ...search.found()])] : fixed),
    scriptable,
    notice: () => mcp?.notice(),
    hooks: extensions?.hooks ?? NO_HOOKS,
    confinement: withinOwnCopy(sandbox ?? UNCONFINED, assignment.copies),
    maySearch,
    leavesNothing: !sandbox && !extensions && !mcp,
    close: async () => void (await Promise.all([sandbox?.close(), extensions?.close(), mcp?.close()])),
  };
}
