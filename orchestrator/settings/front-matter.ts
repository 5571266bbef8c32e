import { stripVTControlCharacters } from "node:util";
import { UsageError } from "../../system/errors.ts";
import { isRecord } from "../../system/is-record.ts";
import { splitList } from "../../system/text/split-list.ts";
import { AliasLimitError, parseYaml } from "./yaml.ts";

const MAX_HEAD_LENGTH = 64 * 1024;
const OPENING = /^\s*---+[ \t]*\n/;
const CLOSING = /^(?:---+|\.\.\.)[ \t]*$/m;
const KEY_LINE = /^(\s*)["']?([a-z][\w-]*)["']?[ \t]*:[ \t]*(.*)$/is;

/** `head` is undefined when the file has no front matter. */
export function splitFrontMatter(text: string): { head?: string; body: string } {
  const opening = OPENING.exec(text);
  if (!opening) return { body: text.trim() };
  const rest = text.slice(opening[0].length);
  const closing = CLOSING.exec(rest);
  if (!closing) throw new UsageError("The front matter does not end. Add a line of --- after it.");
  if (closing.index > MAX_HEAD_LENGTH) throw new UsageError("The front matter is over the limit of 64 KB. Shorten it.");
  return {
    head: stripVTControlCharacters(rest.slice(0, closing.index)),
    body: rest.slice(closing.index + closing[0].length).trim(),
  };
}

/** For a file that need have no front matter, and so may open with `---` as a line across the page. */
export function readOptionalFields(text: string, known: string[]): { fields: Fields; body: string } {
  const rest = OPENING.test(text) ? text.replace(OPENING, "") : "";
  const end = rest.search(CLOSING);
  const lines = (end === -1 ? (rest.trimStart().split("\n\n", 1)[0] ?? "") : rest.slice(0, end)).split("\n");
  const keys = known.map(plainKey);
  const hasKnownKey = lines.some((line) => keys.includes(plainKey(/^\W?([^:"']*)["']?:/.exec(line)?.[1] ?? "")));
  const first = lines.find((line) => /^\s*[^\s#]/.test(line)) ?? "";
  const isHead = hasKnownKey || (end !== -1 && (!lines.join("").trim() || /^\s*(\{|\S+:(\s|$))/.test(first)));
  const { head = "", body } = isHead ? splitFrontMatter(text) : { body: text.trim() };
  return { fields: new Fields(head, known), body };
}

/** Front matter, by key. `maxTurns`, `max-turns` and `MAX_TURNS` are one key. */
export class Fields {
  /** As written, the keys that the caller does not know. */
  readonly others: string[] = [];
  readonly #values = new Map<string, unknown>();

  constructor(head: string, known: string[]) {
    const plainKeys = known.map(plainKey);
    for (const [key, value] of yamlEntries(head) ?? looseEntries(head, plainKeys)) {
      if (!plainKeys.includes(plainKey(key))) this.others.push(key);
      else if (this.get(key) !== undefined) throw new UsageError(`The front matter has "${key}" twice. Keep one.`);
      else this.#values.set(plainKey(key), value);
    }
  }

  get(key: string): unknown {
    return this.#values.get(plainKey(key));
  }

  /** Whatever type YAML took it for. Undefined when it is empty. */
  text(key: string): string | undefined {
    return textOf(this.get(key)) || undefined;
  }

  isTrue(key: string): boolean {
    return /^(true|yes|on|1)$/i.test(this.text(key) ?? "");
  }

  /** From a list, or a line with commas or spaces. `Agent(a, b)` is one item, and an empty key is an empty list. */
  list(key: string): string[] | undefined {
    const value = this.get(key);
    if (value === undefined) return undefined;
    if (isRecord(value)) throw new UsageError(`${key} must be a list of names, not a map.`);
    // YAML takes the item `Bash(git commit -m fix: *)` for a map.
    const itemOf = (item: unknown) =>
      isRecord(item) ? Object.entries(item).flat().map(textOf).join(": ") : textOf(item);
    return splitList(Array.isArray(value) ? value.map(itemOf).join(",") : textOf(value));
  }
}

export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_\s]/g, "");
}

function textOf(value: unknown): string {
  if (value === null || value === undefined) return "";
  return (typeof value === "object" ? JSON.stringify(value) : String(value)).trim();
}

function yamlEntries(text: string): [string, unknown][] | undefined {
  try {
    const value = parseYaml(text);
    return isRecord(value) ? Object.entries(value) : undefined;
  } catch (error) {
    if (error instanceof AliasLimitError) throw error;
    return undefined;
  }
}

/**
 * Claude Code takes front matter that is not YAML, so many files have it. Each key is then read by itself, and a
 * description runs on until a known key.
 */
function looseEntries(head: string, known: string[]): [string, unknown][] {
  const blocks: { key: string; lines: string[] }[] = [];
  const lines = head.split("\n");
  // An example that is never closed must not swallow a restriction that follows it.
  const lastClosing = lines.findLastIndex((line) => line.includes("</example>"));
  let inExample = false;
  for (const [index, line] of lines.entries()) {
    const [, indent, key, value = ""] = KEY_LINE.exec(line) ?? [];
    const block = blocks.at(-1);
    const isNested = indent && block && /^([|>].*)?$/.test(block.lines[0] ?? "");
    const mayBeProse = indent || plainKey(block?.key ?? "") === "description";
    if (key && !isNested && !inExample && (known.includes(plainKey(key)) || !mayBeProse))
      blocks.push({ key, lines: [value] });
    else block?.lines.push(line.replace(/^\t+/, (tabs) => "  ".repeat(tabs.length)));
    if (line.includes("example>"))
      inExample = index < lastClosing && line.lastIndexOf("<example>") > line.lastIndexOf("</example>");
  }
  return blocks.map(({ key, lines }) => {
    const [only, ...more] = yamlEntries(`${key}: ${lines.join("\n")}`) ?? [];
    return only && more.length === 0 ? only : [key, lines.join("\n").trim()];
  });
}
