import { pathContextOf, type Where } from "../../protocol/rules/path-pattern.ts";
import type { RuleSet } from "../../protocol/rules/rule.ts";
import { guardsOn, type Judgement, judgeActions, parseSet } from "../../protocol/rules/verdict.ts";
import { actionsOf, type JudgedCall } from "./call-actions.ts";

/** The strictest verdict that any set of rules gives on anything that the call would do. */
export async function judge(rules: RuleSet[], call: JudgedCall, where: Where): Promise<Judgement> {
  const sets = rules.map(parseSet);
  const tools = call.tool === "bash" ? ["bash", "read", "write"] : [call.tool];
  if (!tools.some((tool) => guardsOn(tool, sets).length > 0)) return { verdict: "allow" };
  return judgeActions(sets, await actionsOf(call, pathContextOf(where), guardsOn("read", sets)));
}
