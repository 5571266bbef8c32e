import { patternsOn, type RuleSet } from "../protocol/rules/rule.ts";
import { isInScope, type ToolScope } from "../protocol/tool-scope.ts";
import type { Tool } from "./tools/tool.ts";

/** `tool_search` and `codemode` give nothing that the agent does not have, so an exposure's need is enough. */
export function isWanted(name: "tool_search" | "codemode", isNeeded: boolean, scope: ToolScope): boolean {
  if (isNeeded) return isInScope([name], { except: scope.except });
  return (scope.only ?? scope.within) !== undefined && isInScope([name], scope);
}

/** `jobs` comes with `bash`. */
export function isGiven({ name, isBuiltIn }: Tool, scope: ToolScope): boolean {
  if (name !== "jobs" || !isBuiltIn) return isInScope([name], scope);
  return isInScope(["bash"], scope) && isInScope([name], { except: scope.except });
}

/** Tells the model which part of a tool it has. `delegate` needs no such words: it lists only the agents that are left. */
export function withParts(tool: Tool, rules: RuleSet[]): Tool {
  if (tool.name === "delegate") return tool;
  const sentences = rules
    .filter(({ origin }) => origin === "tools")
    .flatMap((set) => {
      const [given, taken] = [patternsOn(tool.name, set.only), patternsOn(tool.name, set.deny)];
      const each = tool.name === "bash" ? " Every command of a line must match, and none may redirect to a file." : "";
      return [
        given.length > 0 && `You have it only for: ${given.join(", ")}.${each}`,
        taken.length > 0 && `You do not have it for: ${taken.join(", ")}.`,
      ].filter(Boolean);
    });
  return sentences.length > 0 ? { ...tool, description: [tool.description, ...sentences].join(" ") } : tool;
}
