import type { ToolScope } from "../protocol/tool-scope.ts";

/** Whether an agent may have the tool that goes by these names. */
export function isInScope(names: string[], { only, except, within }: ToolScope): boolean {
  const isIn = (list: string[]) => names.some((name) => list.includes(name));
  return !isIn(except) && [only, within].every((list) => !list || isIn(list));
}

/** `tool_search` and `codemode` give nothing that the agent does not have, so an exposure's need is enough. */
export function isWanted(name: "tool_search" | "codemode", isNeeded: boolean, scope: ToolScope): boolean {
  if (isNeeded) return !scope.except.includes(name);
  return (scope.only ?? scope.within ?? []).includes(name) && isInScope([name], scope);
}
