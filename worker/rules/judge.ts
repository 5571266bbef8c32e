import { isAnchored, type PathContext, pathContextOf, type Where } from "../../protocol/rules/path-pattern.ts";
import { FILE_TOOLS, patternsOn, type RuleSet } from "../../protocol/rules/rule.ts";
import { guardsOn, type Judgement, judgeActions, parseSet } from "../../protocol/rules/verdict.ts";
import { clipLine } from "../../system/text/clip.ts";
import { actionsOf, folderOf, type JudgedCall } from "./call-actions.ts";

/** The strictest verdict that any set of rules gives on anything that the call would do. */
export async function judge(rules: RuleSet[], call: JudgedCall, where: Where): Promise<Judgement> {
  for (const parts of rules.map((set) => patternsOn(call.tool, set.only))) {
    const outside = parts.length > 0 && (await outsideOf(parts, call, pathContextOf(where)));
    const reason = `You have ${call.tool} only for ${clipLine(parts.join(", "), 1000)}, and not for ${outside}.`;
    if (outside) return { verdict: "deny", reason };
  }
  const sets = rules.map(parseSet);
  const tools = call.tool === "bash" ? ["bash", "read", "write"] : [call.tool, ...(call.aliases ?? [])];
  if (!tools.some((tool) => guardsOn(tool, sets).length > 0)) return { verdict: "allow" };
  return judgeActions(sets, await actionsOf(call, pathContextOf(where), guardsOn("read", sets)));
}

/** The first thing that a call would do beyond these parts of its tool. */
async function outsideOf(parts: string[], call: JudgedCall, paths: PathContext): Promise<string | undefined> {
  if (call.tool === "bash") {
    const { outsideParts } = await import("./shell-parts.ts");
    const { cwd, isOutside } = folderOf(call, paths);
    if (isOutside && outsideParts("cd /", parts)) return `a command in ${cwd}`;
    return outsideParts(String(call.args.command), parts);
  }
  // A rule guards `*.md` everywhere, but a part gives it only in the project.
  const patterns = parts.map((part) => (FILE_TOOLS.includes(call.tool) && !isAnchored(part) ? `./**/${part}` : part));
  const actions = await actionsOf(call, paths, []);
  return actions.find((action) => !action.patternsOnly && !patterns.some(action.isPlainly))?.label;
}
