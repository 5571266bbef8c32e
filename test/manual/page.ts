import { readFileSync } from "node:fs";
import { join } from "node:path";
import MarkdownIt from "markdown-it";
import { ROOT } from "../support/world.ts";

const OUTPUT_LANGUAGES = ["text", "diff"];

/**
 * What a page has its reader do, in order. Each step has the `heading` that it is under, and is one of:
 *
 * - a `command`: a line of a `sh` block. A block of output right after that block is what its last command `shows`;
 * - a `message`: any other block of output;
 * - a `file`: a block in any other language. Its path is the last code in the paragraph before it.
 */
export function stepsOf(page) {
  const tokens = new MarkdownIt().parse(readFileSync(join(ROOT, page), "utf8"), {});
  const steps = [];
  let heading = "";
  for (const [at, { type, info, content }] of tokens.entries()) {
    if (type === "heading_open") heading = tokens[at + 1].content;
    if (type !== "fence" && type !== "code_block") continue;
    if (info === "sh") steps.push(...commandsIn(content).map((text) => ({ kind: "command", text, heading })));
    else if (!OUTPUT_LANGUAGES.includes(info)) steps.push({ ...fileAfter(tokens[at - 2], content), heading });
    else if (tokens[at - 1].info === "sh") steps.at(-1).shows = content;
    else steps.push({ kind: "message", text: content, heading });
  }
  return steps;
}

/** A line that ends in `\` or `||` goes on in the next. */
const commandsIn = (block) => block.split(/(?<!\\|\|\|)\n/).filter((line) => !/^\s*(#|$)/.test(line));

function fileAfter(paragraph, content) {
  const path = paragraph.children?.findLast(({ type }) => type === "code_inline")?.content;
  if (!path) throw new Error(`The paragraph before this block names no file:\n${content}`);
  return { kind: "file", text: path, content };
}
