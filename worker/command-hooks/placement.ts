import { existsSync } from "node:fs";
import { join, relative } from "node:path";
import type { Assignment } from "../../protocol/assignment.ts";
import type { CommandHook } from "../../protocol/command-hooks.ts";
import { originalOf } from "../../protocol/copies.ts";
import { realPath } from "../../system/real-path.ts";
import { quoteWord } from "../../system/text/shell-word.ts";

/** Where a hook runs for one agent. In a worktree that is the project, so that the agent's own files are checked. */
export function placementOf(hook: CommandHook, { baseFolder, project, copies }: Assignment) {
  const folder = hook.folder ?? project;
  const original = copies.own && originalOf(copies);
  const projectDir = copies.own && original ? join(copies.own, relative(original, realPath(folder))) : folder;
  // A worktree lacks what git ignores, as many projects have it ignore `.claude`.
  const missing = (hook.scripts ?? [])
    .map((path) => relative(folder, path))
    .filter((name) => !existsSync(join(projectDir, name)));
  const wayBack = `${relative(realPath(projectDir), realPath(folder)) || "."}/`;
  const command = missing.reduce((text, name) => withPrefix(text, name, wayBack), hook.command);
  return { command, projectDir, cwd: hook.folder ? projectDir : baseFolder };
}

function withPrefix(command: string, name: string, prefix: string): string {
  if (!command.includes(name)) throw new Error(`Its script ${name} is not in this agent's folder.`);
  return command.replaceAll(name, (_, index: number) => {
    const isInQuotes = command.slice(0, index).split('"').length % 2 === 0;
    return (isInQuotes ? `"${quoteWord(prefix)}"` : quoteWord(prefix)) + name;
  });
}
