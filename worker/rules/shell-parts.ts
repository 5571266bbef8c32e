import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { matchesWildcard } from "../../protocol/rules/wildcard.ts";
import { commandAction, quote } from "./shell-actions.ts";
import { MAX_DEPTH, STREAM } from "./shell-steps.ts";
import { copiesDescriptor, textOf, wordsIn } from "./shell-words.ts";
import { innerOf } from "./wrappers.ts";

/**
 * All that a script may be made of. A loop, a test, arithmetic and most `${…}` can each set a variable such as `PATH`,
 * or run text as code, with no command to judge.
 */
const PLAIN_SYNTAX = new Set(
  `Script Statement CompoundList AndOr Pipeline Negation Time Subshell BraceGroup Redirected Command Assignment Redirect
  FileDescriptor HereDoc HereDocDelimiter HereDocBody HereString Word Literal SingleQuoted DoubleQuoted AnsiCQuoted Glob
  BraceExpansion SimpleExpansion ParameterExpansion CommandExpansion ProcessSubstitution`.split(/\s+/),
);

/** The first thing in a script that none of these patterns gives. Unlike a rule, a part leaves no room for doubt. */
export function outsideParts(script: string, patterns: string[], depth = 0): string | undefined {
  if (patterns.some((pattern) => !pattern.includes("*") && pattern === script.trim())) return undefined;
  const visit = (node: SyntaxNode): string | undefined => {
    let outside =
      syntaxOutside(node, script) ?? (node.type === "Command" ? commandOutside(node, patterns, depth) : undefined);
    forEachChild(node, (child) => {
      outside ??= visit(child);
    });
    return outside;
  };
  try {
    return script.includes("\0") ? "a script that is put together when it runs" : visit(parse(script));
  } catch (error) {
    if (error instanceof RangeError) return "a script that is nested so deeply";
    throw error;
  }
}

function syntaxOutside(node: SyntaxNode, script: string): string | undefined {
  if (node.type === "Script" && node.errors?.length) return `a script that does not parse (${node.errors[0]?.message})`;
  if (node.type === "Redirect")
    return isToStream(node) ? undefined : `the redirection ${quote(node.operator + node.target?.text)}`;
  const isPlain =
    PLAIN_SYNTAX.has(node.type) &&
    (node.type !== "ParameterExpansion" || /^\$\{\w+\}$/.test(node.text)) &&
    (!("script" in node) || node.script !== undefined);
  return isPlain ? undefined : `the shell's syntax in ${quote("text" in node ? node.text : script)}`;
}

function isToStream({ operator, target }: Redirect): boolean {
  const path = target ? textOf(target) : "";
  return copiesDescriptor(operator, path) || (STREAM.test(path) && path !== "/dev/tty");
}

function commandOutside(command: Command, patterns: string[], depth: number): string | undefined {
  const { assignments, words } = wordsIn(command);
  return wordsOutside(assignments, words, patterns, depth);
}

function wordsOutside(assignments: string[], words: string[], patterns: string[], depth: number): string | undefined {
  const { label, isPlainly } = commandAction({ assignments, words });
  // To a pattern, the one word `"git /../../bin/rm"` would look like two.
  const starts = (pattern: string) => matchesWildcard(wordsOf(pattern)[0] ?? "", assignments[0] ?? words[0] ?? "");
  const fitting = patterns.filter((pattern) => starts(pattern) && isPlainly(pattern));
  if (fitting.length === 0 || depth > MAX_DEPTH) return label;
  const named = [...patterns, ...fitting.flatMap(commandsWithin)];
  return innerOf(words)
    .map((inner) => {
      if (inner.kind === "input") return `${label}, which runs its input`;
      if (inner.kind === "script") return outsideParts(inner.script, named, depth + 1);
      return wordsOutside([], inner.words, named, depth + 1);
    })
    .find(Boolean);
}

const wordsOf = (pattern: string) =>
  pattern
    .replace(/ ?:\*$/, " *")
    .replace(/["']/g, "")
    .split(/\s+/);

/** `sudo apt *` gives the `apt` that sudo runs, but `xargs *` gives no command for it to run. */
function commandsWithin(pattern: string): string[] {
  const words = wordsOf(pattern);
  return words.flatMap((word, at) => (at > 0 && !word.includes("*") ? words.slice(at).join(" ") : []));
}
