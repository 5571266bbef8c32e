import { resolve } from "node:path";
import { realPath } from "../../system/real-path.ts";
import { matchesPath, type PathContext } from "./path-pattern.ts";

export const TOO_MANY_FILES = "it holds too many files to look through";

/** One thing that a call would do. A shell command may do many, and stands in for `read` and `write` too. */
export interface Action {
  tool: string;
  /** Other names of that tool. */
  aliases?: string[];
  label: string;
  /** For `deny` and `ask`, which see through every other way of writing the same thing. */
  matches(pattern: string): "yes" | "maybe" | "no";
  /** For `allow`, which gives no benefit of the doubt. */
  isPlainly(pattern: string): boolean;
  /** Set on a second view of other actions, which a rule without a pattern has judged already. */
  patternsOnly?: true;
  /** Why `matches` may say "maybe". */
  doubt?: string;
}

/** A link is guarded under its own name and under its target's, and is allowed by its target's alone. */
export function fileAction(
  tool: string,
  absolutePath: string,
  paths: PathContext,
  real = realPath(absolutePath),
): Action {
  const names = [...new Set([real, resolve(absolutePath)])];
  return {
    tool,
    label: `${tool} ${real}`,
    matches: (pattern) => (names.some((name) => matchesPath(pattern, name, paths)) ? "yes" : "no"),
    isPlainly: (pattern) => matchesPath(pattern, real, paths),
  };
}
