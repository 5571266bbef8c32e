import { basename } from "node:path";
import { type Command, forEachChild, parse, type Redirect, type SyntaxNode } from "unbash";
import { UNKNOWN } from "../../protocol/rules/wildcard.ts";
import { foundBy, readBy, type Search, writtenBy } from "./readers.ts";
import { copiesDescriptor, pathIn, textOf, wordsIn } from "./shell-words.ts";
import { innerOf } from "./wrappers.ts";

export type Step =
  | { kind: "command"; assignments: string[]; words: string[] }
  /** `after` is a `cd` that has succeeded whenever this is reached. A guess counts only if there is such a file. */
  | { kind: "file"; tool: "read" | "write"; path: string; search?: Search; after?: Step; isGuess?: true }
  | { kind: "opaque"; text: string; why: string };

/** A reader has an operand that is known only when it runs. */
const READS_UNKNOWN: Step = { kind: "file", tool: "read", path: UNKNOWN };

/** Of wrappers and of scripts within scripts. */
export const MAX_DEPTH = 8;
export const STREAM = /^\/dev\/(null|stdin|stdout|stderr|tty|fd\/\d+)$/;

/** What a script would do, taking every branch. */
export function stepsOf(script: string, depth = 0): Step[] {
  const steps: Step[] = [];
  const paths = new Set<string>();
  if (script.includes(UNKNOWN)) steps.push(opaque(script, "the script is put together when it runs"));
  const visit = (node: SyntaxNode, isPiped = false) => {
    const error = node.type === "Script" ? node.errors?.[0] : undefined;
    if (error) steps.push(opaque(script, `it does not parse (${error.message})`));
    if (node.type === "Word") paths.add(pathIn(node));
    if (node.type === "Command") steps.push(...commandSteps(node, depth, isPiped));
    if (node.type === "Redirect") steps.push(...redirectSteps(node));
    if (node.type === "AndOr" && !node.operators.includes("||")) return visitChain(node.commands);
    forEachChild(node, (child) => visit(child, node.type === "Pipeline" && child !== node.commands[0]));
  };
  const visitChain = (commands: readonly SyntaxNode[]) => {
    let after: Step | undefined;
    for (const command of commands) {
      const start = steps.length;
      visit(command);
      for (const step of steps.slice(start)) if (step.kind === "file" && step !== READS_UNKNOWN) step.after ??= after;
      if (command.type === "Command" && command.name?.value === "cd") after = steps[start];
    }
  };
  try {
    visit(parse(script.replaceAll(UNKNOWN, () => "$_")));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
    steps.push(opaque(script, "it is nested too deeply"));
  }
  if (!steps.some((step) => step.kind === "file" && step.tool === "read" && step.path.includes(UNKNOWN))) return steps;
  // `cat "$file"` is too common to stop for. But the file is likely one that the script names or finds.
  const found = steps.flatMap((step) => (step.kind === "command" && foundBy(step.words)) || []);
  return [
    ...steps.filter((step) => step !== READS_UNKNOWN),
    ...Array.from(paths, (path): Step[] => (path ? [{ kind: "file", tool: "read", path, isGuess: true }] : [])).flat(),
    ...found.flatMap(({ paths, search }) => paths.flatMap((path) => fileSteps("read", path, search))),
  ];
}

function commandSteps(command: Command, depth: number, isPiped: boolean): Step[] {
  const { assignments, words } = wordsIn(command);
  const input = command.redirects.findLast(({ operator, descriptor }) => operator.startsWith("<") && !descriptor);
  const inputScript = () => {
    if (input?.type === "HereDoc") return textOf(input.body);
    const target = input?.target && textOf(input.target);
    if (input?.type === "HereString") return target;
    // A script in a file is a program like any other: rules do not look into it.
    return input?.operator === "<" && !target?.startsWith("/dev/") ? "" : undefined;
  };
  // With no path, rg searches its input if it has one.
  const operands = (isPiped || input) && words[0] === "rg" ? [...words, "-"] : words;
  return runSteps(assignments, words, inputScript(), depth, operands);
}

function runSteps(
  assignments: string[],
  words: string[],
  input: string | undefined,
  depth: number,
  operands = words,
): Step[] {
  const text = words.join(" ");
  if (depth > MAX_DEPTH) return [opaque(text, "it is nested too deeply")];
  const inner = innerOf(words).flatMap((run) => {
    if (run.kind === "command") return runSteps([], run.words, input, depth + 1);
    const script = run.kind === "script" ? run.script : input;
    return script === undefined ? [opaque(text, "it runs commands from a pipe")] : stepsOf(script, depth + 1);
  });
  return [{ kind: "command", assignments, words }, ...operandSteps(operands), ...inner];
}

function operandSteps([program = "", ...args]: string[]): Step[] {
  const name = basename(program);
  const { paths, search } = readBy(name, args);
  return [
    ...writtenBy(name, args).flatMap((path) => fileSteps("write", path)),
    ...paths.flatMap((path) => (path.includes(UNKNOWN) ? READS_UNKNOWN : fileSteps("read", path, search))),
  ];
}

function redirectSteps({ operator, target }: Redirect): Step[] {
  const path = target ? textOf(target, { globs: operator === "<" ? "literal" : "unknown" }) : "";
  if (copiesDescriptor(operator, path)) return [];
  return [
    ...(operator.includes("<") ? fileSteps("read", path) : []),
    ...(operator.includes(">") ? fileSteps("write", path) : []),
  ];
}

const fileSteps = (tool: "read" | "write", path: string, search?: Search): Step[] =>
  STREAM.test(path) ? [] : [{ kind: "file", tool, path, search }];
const opaque = (text: string, why: string): Step => ({ kind: "opaque", text, why });
