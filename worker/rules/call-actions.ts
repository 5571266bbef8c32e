import { absolutePath } from "../tools/files/paths.ts";
import { type Action, fileAction } from "./action.ts";
import type { Place } from "./path-pattern.ts";
import { matchesWildcard } from "./wildcard.ts";

export interface Call {
  tool: string;
  args: Record<string, unknown>;
}

const FILE_TOOLS = new Set(["read", "write", "edit", "grep", "find", "ls"]);

export async function actionsOf({ tool, args }: Call, place: Place): Promise<Action[]> {
  if (tool === "bash") {
    const { shellActions } = await import("./shell-actions.ts");
    return shellActions(String(args.command), place);
  }
  if (FILE_TOOLS.has(tool)) return [fileAction(tool, absolutePath(String(args.path ?? "."), place.cwd), place)];
  const values = tool === "delegate" ? [args.agent] : Object.values(args).flat();
  const texts = values.filter((value) => typeof value === "string");
  const anyMatches = (pattern: string) => texts.some((text) => matchesWildcard(pattern, text));
  return [
    {
      tool,
      label: `this ${tool} call`,
      matches: (pattern) => (anyMatches(pattern) ? "yes" : "no"),
      isPlainly: anyMatches,
    },
  ];
}
