import { formatNumber, oneLine, sanitize } from "../text.ts";

// Text that Brood did not write goes into Markdown only as code, the one place where GitHub finds no mention, reference
// or link. The raw text is read too, as a CI log or a commit's message, so what would act there is broken up as well.

const ZERO_WIDTH_SPACE = "\u200b";
const WRAP = /(?=.{101})(.{40,100}) /g;

/** Each matches up to the place at which it is broken. */
const ACTIVE = new RegExp(
  [
    /@(?=[\w-])/, // a mention
    /#(?=\d|\[|vso\[)|gh(?=-\d)/, // an issue, or a command to a CI runner
    /:(?=\/\/)|www(?=\.)|!(?=\[)|\](?=[(:[])/, // an address, an image or a link
    /<(?=[a-z/!?])/, // HTML
    /`(?=`)|~(?=~~)|\\(?=\|)/, // the end of a span, a fence or a cell
    /^[^\S\n]*(?::(?=:)|(?=#))/, // a command to a CI runner, or a heading
  ]
    .map(({ source }) => source)
    .join("|"),
  "gim",
);

const defuse = (text: string) => text.replace(ACTIVE, `$&${ZERO_WIDTH_SPACE}`);

export const bytesOf = (text: string) => Buffer.byteLength(text);

/** The start of any text, as code within a line. */
export function code(text: string, limit = 200): string {
  const line = defuse(oneLine(text, limit).trim());
  if (line === "") return "";
  return line.includes("`") ? `\`\` ${line} \`\`` : `\`${line}\``;
}

/** Any text as a block. Long lines are wrapped, since a page would scroll them. */
export function codeBlock(text: string): string {
  const lines = sanitize(text.toWellFormed()).replace(/[\u2028\u2029]/g, "\n");
  return `\`\`\`text\n${defuse(lines.replace(WRAP, "$1\n").trimEnd())}\n\`\`\``;
}

export const paragraphs = (...parts: (string | false | undefined)[]) => parts.filter(Boolean).join("\n\n");

/** A table's line. A bar ends a cell even inside code. */
export const row = (...cells: string[]) => `| ${cells.map((cell) => cell.replaceAll("|", "\\|")).join(" | ")} |`;

export const tableHead = (...headings: string[]) => `${row(...headings)}\n${row(...headings.map(() => "---"))}`;

/** A line for each of the first items, as many as fit in `room` bytes. */
export function linesWithin<Item>(room: number, items: readonly Item[], lineOf: (item: Item) => string): string[] {
  const lines = [];
  let left = room;
  for (const item of items) {
    const line = lineOf(item);
    left -= bytesOf(line) + 1;
    if (left < 0) break;
    lines.push(line);
  }
  return lines;
}

/** A list, or with `head` a table, which says how many items did not fit and which `command` shows them. */
export function listWithin<Item>(
  { room, head, command }: { room: number; head?: string; command: string },
  items: readonly Item[],
  lineOf: (item: Item) => string,
): string {
  if (items.length === 0) return "";
  const lines = linesWithin(room, items, lineOf);
  const more = items.length - lines.length;
  return paragraphs(
    [...(head ? [head] : []), ...lines].join("\n"),
    more > 0 && `Left out: ${formatNumber(more)} more. See ${code(command)}.`,
  );
}
