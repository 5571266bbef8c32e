import type { Command, CommandArgument, HereDocBody, Word, WordPart } from "unbash";
import { UNKNOWN } from "../../protocol/rules/wildcard.ts";

const FOLDERS = new Map([
  ["$HOME", "~"],
  ["$PWD", "."],
]);

interface Reading {
  /** Among arguments a glob names files, and is judged as written. As a program or a target it could be anything. */
  globs: "literal" | "unknown";
}

/** A word as the program gets it: without its quotes, and with `UNKNOWN` for each expansion. */
export function textOf(word: CommandArgument | HereDocBody, reading: Reading = { globs: "literal" }): string {
  if (word.type === "Assignment") return `${word.name}=${word.value.type === "Word" ? textOf(word.value) : UNKNOWN}`;
  if (word.parts) return joined(word.parts, reading);
  return word.type === "Word" ? word.value : word.text;
}

/** A command's own variables, and its program with the arguments. */
export function wordsIn({ name, args, prefix }: Command): { assignments: string[]; words: string[] } {
  return {
    assignments: prefix.flatMap((node) => (node.type === "Assignment" ? [node.text] : [])),
    words: name ? [textOf(name, { globs: "unknown" }), ...args.map((arg) => textOf(arg))] : [],
  };
}

/** As in `2>&1`, where the target is no file. */
export const copiesDescriptor = (operator: string, target: string) =>
  operator.endsWith("&") && /^(\d+-?|-)$/.test(target);

/** The path or glob that a word may name, as far as that is known: all of it, or the folder that it starts with. */
export function pathIn(word: Word): string {
  const serialize = (part: WordPart): string => {
    if (part.type === "DoubleQuoted") return part.parts.map(serialize).join("");
    if (part.type === "BraceExpansion") return part.text;
    return FOLDERS.get(part.text.replace(/^\$\{(\w+)\}$/, "$$$1")) ?? partText(part, { globs: "literal" });
  };
  const [known = "", ...rest] = (word.parts?.map(serialize).join("") ?? word.value).split(UNKNOWN);
  return rest.length === 0 ? known : known.slice(0, known.lastIndexOf("/") + 1);
}

const joined = (parts: readonly WordPart[], reading: Reading) => parts.map((part) => partText(part, reading)).join("");

function partText(part: WordPart, reading: Reading): string {
  switch (part.type) {
    case "Literal":
    case "SingleQuoted":
    case "AnsiCQuoted":
      return part.value;
    case "DoubleQuoted":
    case "LocaleString":
      return joined(part.parts, reading);
    case "Glob":
      return reading.globs === "literal" ? part.text : UNKNOWN;
    case "ProcessSubstitution":
      return "/dev/fd/63";
    default:
      return UNKNOWN;
  }
}
