import { MAX_TASK_BYTES } from "../../../protocol/plan.ts";
import type { ShellLine, Value } from "../../../protocol/shell-lines.ts";
import { UsageError } from "../../../system/errors.ts";
import { fillVariables } from "../variables.ts";
import type { Prompt } from "./prompt.ts";

const PLACEHOLDER = new RegExp(
  [
    /(?<!\\)\\\$(?<escaped>\w+)/,
    /\$ARGUMENTS\[(?<index>\d+)\]/,
    /\$(?<all>ARGUMENTS\b|@)/,
    /\$(?<digit>\d)(?!\d|[.,]\d)/,
    // A default ends at the next `${`, or a template full of unclosed ones would be searched to its end for each.
    /\$\{(?<braced>\d+|@|ARGUMENTS)(?::-(?<otherwise>(?:(?!\$\{)[^}])*)|:(?<from>\d+)(?::(?<count>\d+))?)?\}/,
    /\$(?<name>[A-Za-z_][\w-]{0,100})/,
    /(?<variable>\$\{[\w.]{1,200}\})/,
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);
/** The `$0` and `$1` in these are a script's own. */
const SCRIPT_IDIOM =
  /\b[gmn]?awk\b(?:[^'\n|;]{0,200}(?<=[ =]|-F)'[^']{0,2000}'){1,4}|\b(?:dirname|basename|readlink -f|realpath|[Uu]sage:) "?\$0/g;
const WORD = /(?:"((?:\\"|[^"])*)"|'((?:\\'|[^'])*)'(?!\S)|(\S+))\s*/g;

type Groups = Record<string, string | undefined>;

/** Fills a prompt's placeholders, each once, so that a `$1` inside an argument stays as it was typed. */
export class Placeholders {
  readonly #args: string;
  readonly #words: { typed: string; value: string; isUsed: boolean }[];
  readonly #names: string[];
  readonly #variables: Record<string, string>;
  /** Claude Code counts from `$0`. Its older commands and Pi count from `$1`. */
  readonly #first: number;
  /** A skill's `$1` is more often part of a shell example than a placeholder. */
  readonly #fillsText: boolean;
  readonly #keepsMissing: boolean;
  #length = 0;

  constructor({ kind, body, fields, variables }: Pick<Prompt, "kind" | "body" | "fields" | "variables">, args: string) {
    this.#args = args;
    this.#words = Array.from(args.matchAll(WORD), ([typed, double, single, bare = ""]) => ({
      typed,
      value: double?.replaceAll('\\"', '"') ?? single?.replaceAll("\\'", "'") ?? bare,
      isUsed: false,
    }));
    const names = fields.get("arguments");
    // Some files describe each argument in a map.
    this.#names = [names ?? []].flat().flatMap((each) => String(Object(each).name ?? each).match(/[\w-]+/g) ?? "");
    this.#variables = variables;
    this.#first = placeholdersIn(body).some(({ groups }) => groups?.digit === "0") ? 0 : 1;
    this.#keepsMissing = kind === "skill" || this.#first === 0;
    const takesArguments = body.includes("$ARGUMENTS") || names !== undefined || fields.text("argument-hint");
    this.#fillsText = kind === "template" || this.#first === 0 || Boolean(takesArguments);
  }

  inText(text: string): string {
    if (!this.#fillsText) return fillVariables(text, this.#variables);
    return this.#split(text, false)
      .map((piece) => (typeof piece === "string" ? piece : piece.text))
      .join("");
  }

  inShell(written: string): ShellLine {
    return { written, pieces: this.#split(written, true) };
  }

  /** The arguments that no placeholder has taken so far, as they were typed. */
  get unused(): string {
    return this.#words.flatMap(({ typed, isUsed }) => (isUsed ? [] : typed)).join("");
  }

  #split(text: string, inShell: boolean): ShellLine["pieces"] {
    const pieces: ShellLine["pieces"] = [];
    let end = 0;
    for (const { 0: whole, index, groups = {} } of placeholdersIn(text)) {
      // To a shell these are `\$` and `$$`.
      if (inShell && /(?<!\\)\\$|\$$/.test(text.slice(Math.max(0, index - 2), index))) continue;
      const filled = this.#fill(groups, inShell);
      if (!filled) continue;
      pieces.push(text.slice(end, index), ...filled);
      end = index + whole.length;
    }
    return [...pieces, text.slice(end)];
  }

  /** Undefined for what stays as it is written. */
  #fill(groups: Groups, inShell: boolean): ShellLine["pieces"] | undefined {
    const { escaped, name, variable } = groups;
    if (escaped) return /^(\d|ARGUMENTS)/.test(escaped) || this.#nameIn(escaped) ? [`$${escaped}`] : undefined;
    if (variable) {
      const text = fillVariables(variable, this.#variables);
      return text === variable ? undefined : [this.#counted({ words: [text], text, isArgument: false })];
    }
    if (name) {
      const known = this.#nameIn(name);
      return known ? [this.#take(this.#names.indexOf(known), 1), name.slice(known.length)] : undefined;
    }
    const { index, all, digit, braced, otherwise } = groups;
    const value = this.#argumentsFor(groups);
    if (value.words.length > 0 && (value.text || !otherwise)) return [value];
    // The shell has its own `$1`, `$@` and defaults.
    if (inShell) return index || all === "ARGUMENTS" ? [] : undefined;
    if (braced) return [fillVariables(otherwise ?? "", this.#variables)];
    return (digit || index) && this.#keepsMissing ? undefined : [];
  }

  #argumentsFor({ index, digit, braced, from, count }: Groups): Value {
    if (index) return this.#take(Number(index), 1);
    if (digit) return this.#take(Number(digit) - this.#first, 1);
    if (from) return this.#take(Math.max(0, Number(from) - 1), Number(count ?? this.#words.length));
    if (Number(braced)) return this.#take(Number(braced) - 1, 1);
    return { ...this.#take(0, this.#words.length), text: this.#args };
  }

  /** The declared name that a word is, or starts with before a hyphen. */
  #nameIn(word: string): string | undefined {
    return this.#names.filter((name) => `${word}-`.startsWith(`${name}-`)).sort((a, b) => b.length - a.length)[0];
  }

  #take(start: number, count: number): Value {
    const taken = this.#words.slice(start, start + count);
    for (const word of taken) word.isUsed = true;
    const words = taken.map(({ value }) => value);
    const typedLength = taken.reduce((sum, { typed }) => sum + typed.length, 0);
    return this.#counted({ words, text: words.join(" "), isArgument: true }, typedLength);
  }

  /** Counted as it grows, since the whole may not fit in memory. */
  #counted(value: Value, length = value.text.length): Value {
    this.#length += length;
    if (this.#length <= MAX_TASK_BYTES) return value;
    throw new UsageError("The template expands to over 4 MB. Put the material in a file, and name that file instead.");
  }
}

/** What its author may expect of a body's placeholders, and does not get. */
export function surprisesIn(body: string): string[] {
  const all = placeholdersIn(body);
  const has = (test: (groups: Groups) => unknown) => all.some(({ groups = {} }) => test(groups));
  const [hasZero, hasOthers] = [has(({ digit }) => digit === "0"), has(({ digit }) => Number(digit))];
  return [
    hasZero && hasOthers && "the count from $1: the file has $0, so $1 is the second argument. \\$0 would be text",
    !hasZero &&
      hasOthers &&
      has(({ index }) => index) &&
      "the count from $0: the file has no $0, so $1 is the first argument, as $ARGUMENTS[0] is",
    all.some(({ index, groups = {} }) => body[index - 1] === "@" && !groups.variable && !groups.escaped) &&
      "the file of an @ before a placeholder: an argument is only text, so the agent gets the name alone",
  ].filter((surprise) => typeof surprise === "string");
}

function placeholdersIn(text: string): RegExpExecArray[] {
  const own = new Set(
    text.matchAll(SCRIPT_IDIOM).flatMap(({ 0: idiom, index }) =>
      // Of an awk command, only what is in single quotes.
      idiom
        .matchAll(/'[^']*'|\$0$/g)
        .flatMap((part) => part[0].matchAll(/\$\d/g).map((at) => index + part.index + at.index)),
    ),
  );
  return [...text.matchAll(PLACEHOLDER)].filter(({ index }) => !own.has(index));
}
