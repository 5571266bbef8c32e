import { type Action, fileAction } from "../../protocol/rules/action.ts";
import type { PathContext } from "../../protocol/rules/path-pattern.ts";
import type { Rule } from "../../protocol/rules/rule.ts";
import { matchesWildcard } from "../../protocol/rules/wildcard.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { absolutePath } from "../tools/files/paths.ts";

export interface JudgedCall {
  tool: string;
  args: Record<string, unknown>;
}

const FILE_TOOLS = new Set(["read", "write", "edit", "grep", "find", "ls"]);

/** What a command reads takes a look at the disk, so it is found only as far as `readGuards` could match it. */
export async function actionsOf({ tool, args }: JudgedCall, paths: PathContext, readGuards: Rule[]): Promise<Action[]> {
  if (tool === "bash") {
    const { commandAction, shellActions } = await import("./shell-actions.ts");
    const cwd = absolutePath(String(args.cwd ?? "."), paths.cwd);
    // What a rule allows in the working folder, it does not allow everywhere.
    const leaving = isWithin(paths.cwd, realPath(cwd)) ? [] : [commandAction({ assignments: [], words: ["cd", cwd] })];
    return [...leaving, ...shellActions(String(args.command), { ...paths, cwd }, readGuards)];
  }
  if (FILE_TOOLS.has(tool)) return [fileAction(tool, absolutePath(String(args.path ?? "."), paths.cwd), paths)];
  const texts = Object.values(args)
    .flat()
    .filter((value) => typeof value === "string");
  const isNamedArgument = (pattern: string) => {
    const [, name = "", value = ""] = /^(\w+)\s*:\s*(.*)/s.exec(pattern) ?? [];
    return Object.hasOwn(args, name) && matchesWildcard(value, String(args[name]));
  };
  // An agent is found by its name in any letter case.
  const anyMatches = (pattern: string) =>
    isNamedArgument(pattern) ||
    (tool === "delegate"
      ? matchesWildcard(pattern.toLowerCase(), String(args.agent ?? "general").toLowerCase())
      : texts.some((text) => matchesWildcard(pattern, text)));
  return [
    {
      tool,
      label: `this ${tool} call`,
      matches: (pattern) => (anyMatches(pattern) ? "yes" : "no"),
      isPlainly: anyMatches,
    },
  ];
}
