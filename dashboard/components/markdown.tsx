import MarkdownIt, { type Token } from "markdown-it";
import { memo } from "react";
import { sanitize } from "../text.ts";
import { Plain } from "./text.tsx";

/** A longer text is data, and parsing it would hold the page still. */
const MAX_CHARACTERS = 200_000;
const JSON_START = /^\s*(?:\{\s*"|\[\s*["{[])/;

// HTML stays text. An image becomes a link. An entity could spell a control character, and a reference shows nothing.
const parser = new MarkdownIt({ html: false, breaks: true }).disable(["image", "entity", "reference"]);
parser.validateLink = (address) => /^(?:https?:\/\/|mailto:)/i.test(address);
Object.assign(parser.renderer.rules, {
  table_open: () => '<div class="table" tabindex="0"><table>',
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
  const blocks = parser.parse(source, {});
  const tokens = blocks.flatMap((block) => block.children ?? block);
  const shown = tokens.map(({ content, info, attrs }) => content + info + (attrs ?? []).map(([, value]) => value));
  if (countLetters(shown.join("")) < countLetters(source)) return undefined;
  tokens.forEach(tame);
  return parser.renderer.render(blocks, parser.options, {});
}

const countLetters = (text: string) => text.replace(/[^\p{L}\p{N}]+/gu, "").length;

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
