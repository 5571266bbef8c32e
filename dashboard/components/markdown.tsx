import MarkdownIt, { type Token } from "markdown-it";
import { memo } from "react";
import { countLetters, hideMarks, showMarks } from "../literal-marks.ts";
import { sanitize } from "../text.ts";
import { Plain } from "./text.tsx";

/** A longer text is data, and parsing it would hold the page still. */
const MAX_CHARACTERS = 200_000;
/** On a phone, a row with more cells is a list of them, each after its heading. */
const MAX_PHONE_COLUMNS = 3;
const MAX_LABEL_CHARACTERS = 60;
const JSON_START = /^\s*(?:\{\s*"|\[\s*["{[])/;

// HTML stays text. An image becomes a link. An entity could spell a control character, and a reference shows nothing.
const parser = new MarkdownIt({ html: false, breaks: true }).disable(["image", "entity", "reference"]);
parser.validateLink = (address) => /^(?:https?:\/\/|mailto:)/i.test(address);
const { normalizeLink } = parser;
parser.normalizeLink = (address) => normalizeLink(showMarks(address));
Object.assign(parser.renderer.rules, {
  table_open: (tokens: Token[], at: number) => `<div class="table ${tokens[at]?.info}" tabindex="0"><table>`,
  table_close: () => "</table></div>",
});

/** Renders any text, whoever wrote it: it loads nothing and runs nothing. */
export const Markdown = memo(function Markdown({ text }: { text: string }) {
  if (JSON_START.test(text)) return <Plain text={text} className="data" />;
  const markup = text.length > MAX_CHARACTERS ? undefined : render(sanitize(text));
  if (markup === undefined) return <Plain text={text} />;
  return <div className="markdown" dangerouslySetInnerHTML={{ __html: markup }} />;
});

/** Undefined where some of the text would be lost, as a row's extra cells are, or what is nested too deeply. */
function render(source: string): string | undefined {
  const hidden = hideMarks(source);
  if (hidden === undefined) return undefined;
  const blocks = parser.parse(hidden, {});
  const tokens = blocks.flatMap((block) => block.children ?? block);
  // Before the renderer escapes them, since a hidden mark may be a `<`.
  for (const token of tokens) [token.content, token.info] = [showMarks(token.content), showMarks(token.info)];
  const shown = tokens.map(({ content, info, attrs }) => content + info + (attrs ?? []).map(([, value]) => value));
  if (countLetters(shown.join("")) < countLetters(source)) return undefined;
  tokens.forEach(tame);
  labelWideTables(blocks);
  return parser.renderer.render(blocks, parser.options, {});
}

function tame(token: Token): void {
  if (token.type === "link_open") {
    token.attrSet("rel", "noreferrer");
    token.attrSet("title", token.attrGet("href") ?? "");
  } else if (token.type.startsWith("heading_")) {
    // An agent's headings are no part of the page's outline.
    if (token.nesting === 1) token.attrSet("class", `heading ${token.tag}`);
    token.tag = "div";
  } else if (token.type === "th_open" || token.type === "td_open") {
    // The page's policy forbids the style that would align it.
    const side = /center|right/.exec(String(token.attrGet("style")));
    token.attrs = side && [["class", side[0]]];
  }
}

function labelWideTables(blocks: Token[]): void {
  let [table, labels, cell] = [blocks[0], [] as string[], 0];
  for (const [at, token] of blocks.entries()) {
    if (token.type === "table_open") [table, labels, cell] = [token, [], 0];
    else if (token.type === "th_open")
      labels.push(blocks[at + 1]?.children?.map(({ content }) => content).join("") ?? "");
    else if (token.type === "td_open" && table && isWide(labels)) {
      table.info = "wide";
      token.attrSet("data-label", labels[cell++ % labels.length] ?? "");
    }
  }
}

const isWide = (labels: string[]) =>
  labels.length > MAX_PHONE_COLUMNS && labels.every(({ length }) => length <= MAX_LABEL_CHARACTERS);
