import { stripVTControlCharacters } from "node:util";
// The package's index would bring its whole toolkit into the bundle.
import { Markdown, type MarkdownTheme } from "@earendil-works/pi-tui/dist/components/markdown.js";
import { countLetters, hideMarks, showMarks } from "../../literal-marks.ts";
import { oneLine, plural, sanitize } from "../../text.ts";
import { excerpt, WHOLE } from "./excerpt.ts";
import { accent, bold, dim, italic, plain, struck, underlined } from "./style.ts";

const THEME: MarkdownTheme = {
  heading: accent,
  link: plain,
  linkUrl: dim,
  code: accent,
  codeBlock: plain,
  codeBlockBorder: dim,
  quote: plain,
  quoteBorder: dim,
  hr: dim,
  listBullet: dim,
  bold,
  italic,
  strikethrough: struck,
  underline: underlined,
  // So a link is text with its address, and no code that a terminal acts on.
  resolveLink: () => undefined,
};

/** A longer stream may come without its start, and so begin inside a fence. */
const MAX_STREAM_CHARACTERS = 16_000;
/** The parser's time grows with the square of a paragraph's marks. This much takes about 50 ms. */
const MAX_MARKS_SQUARED = 250_000;
const LINE_CHARACTERS = 300;
const JSON_START = /^\s*(?:\{|\[\s*["{[])/;
const PARAGRAPH_ENDS = /\n *(?:\n|\||[-*+] |\d+\. )/;
const OPENING_MARKS = /(?<![\p{L}\p{N}])[*_~]+|\[/gu;
const DEEP_NESTING = /^(?: *(?:>|[-*+] |\d+[.)] )){12}/m;
// biome-ignore lint/suspicious/noControlCharactersInRegex: style codes begin with one
const STYLE_CODES = /\x1b\[[\d;]*m/g;
/** Put inside `<!--` and `![`, it keeps a comment and an image's address from being hidden. */
const JOINER = "\u2060";

const newRenderer = () =>
  new Markdown("", 0, 0, THEME, undefined, { renderLatex: false, preserveOrderedListMarkers: true });

/** It remembers its blocks, so that only the last is drawn again as the text grows. */
const streamRenderer = newRenderer();
let streamed = { text: "", width: 0, lines: undefined as string[] | undefined };

/** A model's text as Markdown, or as it was written where that would lose some of it or take long. */
export function drawMarkdown(text: string, width: number): string[] {
  const json = indentJson(text);
  const lines = json === undefined ? render(newRenderer(), text, width) : undefined;
  if (!lines) return excerpt(json ?? text, width, WHOLE);
  const hidden = lines.length - WHOLE;
  return hidden > 0 ? [...lines.slice(0, WHOLE), dim(`… ${plural(hidden, "more line")}`)] : lines;
}

/** The last `most` lines of a text that is still growing. */
export function drawMarkdownEnd(text: string, width: number, most: number): string[] {
  if (text !== streamed.text || width !== streamed.width) {
    const isProse = text.length <= MAX_STREAM_CHARACTERS && !JSON_START.test(text);
    streamed = { text, width, lines: isProse ? render(streamRenderer, text, width) : undefined };
  }
  const { lines } = streamed;
  if (!lines) return excerpt(text, width, most, plain, true);
  return lines.length > most ? [dim(`… ${plural(lines.length - most, "earlier line")}`), ...lines.slice(-most)] : lines;
}

/** The start of an answer as one line with no marks. */
export function markdownLine(text: string): string {
  const start = text.slice(0, LINE_CHARACTERS);
  const lines = JSON_START.test(start) ? undefined : render(newRenderer(), start, LINE_CHARACTERS);
  return oneLine(lines ? stripVTControlCharacters(lines.join("\n")) : text);
}

function render(renderer: Markdown, text: string, width: number): string[] | undefined {
  const source = sanitize(text).trimEnd();
  const hidden = isCostly(source) ? undefined : hideMarks(source);
  if (!hidden) return undefined;
  renderer.setText(hidden.replace(/<(?=!--)|!(?=\[)/g, `$&${JOINER}`));
  try {
    const lines = renderer.render(width).map((line) => withOwnStyles(showMarks(line).replaceAll(JOINER, "").trimEnd()));
    return isWhole(source, lines) ? lines : undefined;
  } catch {
    return undefined; // Nested too deeply for the parser.
  }
}

/** The renderer joins style codes, which `withoutColour` takes one at a time, and leaves them open at a line's end. */
function withOwnStyles(line: string): string {
  const apart = line.replace(STYLE_CODES, (codes) => codes.replaceAll(";", "m\x1b["));
  return line.includes("\x1b") ? `${apart}\x1b[0m` : line;
}

function isCostly(source: string): boolean {
  const marks = source.split(PARAGRAPH_ENDS).map((paragraph) => paragraph.match(OPENING_MARKS)?.length ?? 0);
  return marks.reduce((sum, count) => sum + count ** 2, 0) > MAX_MARKS_SQUARED || DEEP_NESTING.test(source);
}

/** Markdown has no place for a footnote, a link's title or a row's extra cells. */
function isWhole(source: string, lines: string[]): boolean {
  const withAddressesOnce = source.replace(/\[([^\]\s]{1,500})\]\(\1\)/g, "$1");
  return countLetters(stripVTControlCharacters(lines.join("\n"))) >= countLetters(withAddressesOnce);
}

/** As it was written, if to write it anew would change more than its spaces, as it does for a very large number. */
function indentJson(text: string): string | undefined {
  if (!/^[{[]/.test(text)) return undefined;
  try {
    const indented = JSON.stringify(JSON.parse(text), null, 2);
    return indented.replace(/\s/g, "") === text.replace(/\s/g, "") ? indented : text;
  } catch {
    return undefined;
  }
}
