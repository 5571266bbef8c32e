import { FILE_TOOLS, parseRule, type RuleSet } from "../../../protocol/rules/rule.ts";
import { messageOf, UsageError, within } from "../../../system/errors.ts";
import { splitList } from "../../../system/text/split-list.ts";
import type { Drop } from "../findings.ts";
import { patternsFor, whyIdle } from "./rule-patterns.ts";
import { checkSpelling, checkTool, isBuiltIn, type ToolSources, toolsNamed } from "./tool-names.ts";
import { NO_SUCH_TOOL, whyAbsent } from "./tool-rules.ts";

// An item of a list is a tool, or a part of one in the form of a rule: `bash(git *)`.

/** Brood knows what a call of these would do, and so whether it stays within a part. */
const DIVISIBLE = ["bash", "fetch", "delegate", ...FILE_TOOLS];

export const toolOf = (item: string) => item.replace(/\s*\(.*/s, "");
export const isPart = (item: string) => item.includes("(");
const isLeftOpen = (item: string) => item.split("(").length > item.split(")").length;

/** The tools of which a list gives anything. */
export const toolsIn = (items: string[]) => [...new Set(items.map(toolOf))];

/** The rules that hold an agent to the parts that it is given, and keep it from those that it is not. */
export function partRules(given: string[] = [], taken: string[] = []): RuleSet[] {
  const only = given.filter((item) => isPart(item) && !given.includes(toolOf(item)));
  const deny = taken.filter(isPart);
  return only.length + deny.length > 0 ? [{ deny, ask: [], allow: [], only, origin: "tools" }] : [];
}

/** For a list that was written for Brood, where what cannot be applied is an error. */
export function checkTools(items: string[], sources: ToolSources, list: "given" | "taken" = "given"): string[] {
  // YAML parts `[Agent(a, b)]` at the comma.
  const checked = (items.some(isLeftOpen) ? splitList(items.join()) : items).flatMap((item) => {
    const tools = checkTool(list === "given" ? toolOf(item) : takenName(item), sources);
    return within(item, () => (list === "given" ? itemsOf(item, tools) : takenBy(item, tools)));
  });
  return [...new Set(checked)];
}

/** For a file's `tools`, which may be another program's: what Brood cannot give is left out. */
export function adaptTools(items: string[], sources: ToolSources, drop: Drop): string[] {
  const adapted = items.flatMap((item) => {
    try {
      const tools = toolsNamed(toolOf(item), sources);
      if (!tools) throw new UsageError(whyAbsent(item));
      // Claude Code's names start with a capital. Only a worker can tell whether an extension has taken one.
      if (/^[A-Z]/.test(item) && tools.includes(item) && !isBuiltIn(item))
        drop(`the tool ${item}, unless an extension adds it: ${NO_SUCH_TOOL}`);
      return itemsOf(item, tools);
    } catch (error) {
      drop(`the tool ${item}: ${messageOf(error)}`);
      return [];
    }
  });
  return [...new Set(adapted)];
}

/** For a file's `disallowedTools`: where Brood cannot take away a part, it takes away the whole. */
export function adaptDisallowed(items: string[], sources: ToolSources, drop: Drop): string[] {
  const adapted = items.flatMap((item) => {
    // It may have swallowed the tools that follow it.
    if (isLeftOpen(item)) throw new UsageError(`disallowedTools has "${item}", with a bracket that is not closed.`);
    const name = takenName(item);
    checkSpelling(name, sources, `disallowedTools has "${item}", which`);
    const tools = toolsNamed(name, sources);
    if (!tools) drop(`${item} in disallowedTools: ${whyAbsent(item)}`);
    const idleness = tools && whyIdle(tools[0] ?? "", item.slice(item.indexOf("(") + 1));
    if (idleness) drop(`${item} in disallowedTools: ${idleness}`);
    if (!tools || idleness) return [];
    try {
      return takenBy(item, tools);
    } catch (error) {
      drop(`all of ${tools[0]}, for ${item} in disallowedTools: ${messageOf(error)}`);
      return tools;
    }
  });
  return [...new Set(adapted)];
}

/** To take too much is safe, so looser words count here than in what gives a tool. */
const takenName = (item: string) =>
  toolOf(item)
    .replace(/^(sh|shell|terminal|execute|run_shell_command)$/i, "bash")
    .replace(/^all( tools)?$/i, "*");

/** `Agent(a)` comes with all of `agents`. */
function itemsOf(item: string, [tool = "", ...others]: string[]): string[] {
  if (isPart(item) && toolOf(item).includes("*")) throw new UsageError("a part is of one tool, named without a star");
  const pattern = isPart(item) ? parseRule(item.replace(toolOf(item), tool)).pattern : undefined;
  if (pattern === undefined) return [tool, ...others];
  if (!DIVISIBLE.includes(tool)) throw new UsageError(`Brood knows no parts of ${tool}`);
  const idleness = whyIdle(tool, pattern);
  if (idleness) throw new UsageError(idleness);
  return [...patternsFor(tool, pattern).map((each) => `${tool}(${each})`), ...others];
}

/** A part takes away nothing that comes with its tool. */
function takenBy(item: string, tools: string[]): string[] {
  const items = itemsOf(item, tools);
  return items.some(isPart) ? items.filter(isPart) : items;
}
