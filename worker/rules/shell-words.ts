import type { CommandArgument, HereDocBody, WordPart } from "unbash";
import { UNKNOWN } from "./wildcard.ts";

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
