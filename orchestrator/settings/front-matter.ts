import { parse } from "yaml";
import { UsageError } from "../../protocol/errors.ts";
import { isMap } from "./validate.ts";

export interface Markdown {
  /** By `plainKey`. Undefined when the file has no front matter. */
  fields?: Map<string, { key: string; value: unknown }>;
  body: string;
}

const OPENING = /^\s*---[ \t]*\n/;
const CLOSING = /^(?:---+|\.\.\.)[ \t]*$/m;
const KEY_LINE = /^(\s*)["']?([a-z][\w-]*)["']?[ \t]*:[ \t]*(.*)$/i;

/** `known` are the plain keys that the caller reads. They end a description that runs over several lines. */
export function splitFrontMatter(text: string, known: string[]): Markdown {
  const opening = OPENING.exec(text);
  if (!opening) return { body: text.trim() };
  const rest = text.slice(opening[0].length);
  const closing = CLOSING.exec(rest);
  if (!closing) throw new UsageError("Its front matter does not end. Add a line of --- after it.");
  const head = rest.slice(0, closing.index);

  const fields: Markdown["fields"] = new Map();
  for (const [key, value] of yamlEntries(head) ?? looseEntries(head, known)) {
    if (fields.has(plainKey(key)) && known.includes(plainKey(key)))
      throw new UsageError(`Its front matter has "${key}" twice. Keep one.`);
    fields.set(plainKey(key), { key, value });
  }
  return { fields, body: rest.slice(closing.index + closing[0].length).trim() };
}

/** `maxTurns`, `max-turns` and `MAX_TURNS` are one key. */
export function plainKey(key: string): string {
  return key.toLowerCase().replace(/[-_ ]/g, "");
}

/** A field as text, whatever type YAML took it for. */
export function textOf(value: unknown): string {
  if (value === null || value === undefined) return "";
  return (typeof value === "object" ? JSON.stringify(value) : String(value)).trim();
}

function yamlEntries(text: string): [string, unknown][] | undefined {
  try {
    const value: unknown = parse(text, { logLevel: "error" });
    return isMap(value) ? Object.entries(value) : undefined;
  } catch {
    return undefined;
  }
}

/** Claude Code takes front matter that is not YAML, so many files have it: each key is then read by itself. */
function looseEntries(head: string, known: string[]): [string, unknown][] {
  const blocks: { key: string; lines: string[] }[] = [];
  let inExample = false;
  for (const line of head.split("\n")) {
    const [, indent, key, value = ""] = KEY_LINE.exec(line) ?? [];
    const block = blocks.at(-1);
    const inProse = plainKey(block?.key ?? "") === "description";
    const isNested = indent && /^([|>].*)?$/.test(block?.lines[0] ?? "plain");
    // A key that is quoted in an example still counts if the example is never closed, so no restriction is lost.
    const isQuoted = inExample && head.includes("</example>");
    if (key && !isNested && !isQuoted && (known.includes(plainKey(key)) || !(inProse || indent)))
      blocks.push({ key, lines: [value] });
    else block?.lines.push(line.replace(/^\t+/, (tabs) => "  ".repeat(tabs.length)));
    if (line.includes("example>")) inExample = line.lastIndexOf("<example>") > line.lastIndexOf("</example>");
  }
  return blocks.map(({ key, lines }) => {
    const [only, ...more] = yamlEntries(`${key}: ${lines.join("\n")}`) ?? [];
    return only && more.length === 0 ? only : [key, lines.join("\n").trim()];
  });
}
