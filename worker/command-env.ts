import type { Assignment } from "../protocol/assignment.ts";
import { withoutEditors } from "../system/editors.ts";
import { markVariable } from "../system/processes.ts";

/** The environment that an agent's commands and MCP servers start from. */
export function commandEnvOf({ commandEnv }: Pick<Assignment, "commandEnv">): NodeJS.ProcessEnv {
  if (!commandEnv) return process.env;
  // By these, what a command leaves running is found and ended.
  const marks = Object.entries(process.env).filter(([name]) => name.startsWith(markVariable("")));
  return { ...withoutEditors(commandEnv), ...Object.fromEntries(marks) };
}
