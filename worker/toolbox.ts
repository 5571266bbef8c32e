import type { Assignment, ToolScope } from "../protocol/assignment.ts";
import type { Supervisor } from "./supervisor.ts";
import { builtInTools } from "./tools/built-in.ts";
import { supervisedTools } from "./tools/supervised.ts";
import { type Confinement, type Tool, UNCONFINED } from "./tools/tool.ts";

/** What one agent can do. */
export interface Toolbox {
  /** The tools of the next request. */
  offered(): Tool[];
  confinement: Confinement;
  maySearch(path: string): boolean;
  /** Whether the worker is as good as new once this is closed. */
  leavesNothing: boolean;
  close(): Promise<void>;
}

export async function openToolbox(assignment: Assignment, supervisor: Supervisor): Promise<Toolbox> {
  const { cwd, outputFolder, rules } = assignment;
  const sandbox =
    assignment.sandbox &&
    (await (
      await import("./sandbox.ts")
    ).confine(assignment.sandbox, { cwd, outputFolder, frozen: assignment.sandbox.frozen }));
  const maySearch = rules.length > 0 ? (await import("./rules/judge.ts")).searchable(rules, assignment) : () => true;
  const tools = [...builtInTools, ...supervisedTools(assignment, supervisor)].filter(({ name }) =>
    isInScope(name, assignment.tools),
  );
  return {
    offered: () => tools,
    confinement: sandbox ?? UNCONFINED,
    maySearch,
    leavesNothing: !sandbox,
    close: async () => sandbox?.close(),
  };
}

function isInScope(name: string, { only, except, within }: ToolScope): boolean {
  return !except.includes(name) && [only, within].every((names) => names?.includes(name) ?? true);
}
