import { type Action, fileAction } from "../../protocol/rules/action.ts";
import type { PathContext } from "../../protocol/rules/path-pattern.ts";
import { FILE_TOOLS, type Rule } from "../../protocol/rules/rule.ts";
import { urlAction } from "../../protocol/rules/url-action.ts";
import { matchesWildcard } from "../../protocol/rules/wildcard.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { absolutePath } from "../tools/files/paths.ts";

export interface JudgedCall {
  tool: string;
  aliases?: string[];
  args: Record<string, unknown>;
}

/** What a command reads takes a look at the disk, so it is found only as far as `readGuards` could match it. */
export async function actionsOf(
  { tool, aliases, args }: JudgedCall,
  paths: PathContext,
  readGuards: Rule[],
): Promise<Action[]> {
  if (tool === "bash") {
    const { commandAction, shellActions } = await import("./shell-actions.ts");
    const { cwd, isOutside } = folderOf({ tool, args }, paths);
    // What a rule allows in the working folder, it does not allow everywhere.
    const leaving = isOutside ? [commandAction({ assignments: [], words: ["cd", cwd] })] : [];
    return [...leaving, ...shellActions(String(args.command), { ...paths, cwd }, readGuards)];
  }
  if (FILE_TOOLS.includes(tool)) return [fileAction(tool, absolutePath(String(args.path ?? "."), paths.cwd), paths)];
  const texts = Object.values(args)
    .flat()
    .filter((value) => typeof value === "string");
  // Not by the name `url`, since an extension may have replaced the tool.
  const urls = tool === "fetch" ? texts.flatMap((text) => URL.parse(text) ?? []).filter(({ host }) => host) : [];
  if (urls.length > 0) return urls.map((url) => urlAction(url));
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
      aliases,
      label: tool === "delegate" ? `a delegation to ${args.agent ?? "general"}` : `this ${tool} call`,
      matches: (pattern) => (anyMatches(pattern) ? "yes" : "no"),
      isPlainly: anyMatches,
    },
  ];
}

/** Where a command runs, and whether that lies outside the folder that the rules are for. */
export function folderOf({ args }: JudgedCall, paths: PathContext): { cwd: string; isOutside: boolean } {
  const cwd = absolutePath(String(args.cwd ?? "."), paths.cwd);
  return { cwd, isOutside: !isWithin(paths.baseFolder, realPath(cwd)) };
}
