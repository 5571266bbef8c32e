const FENCE = /^[ \t>]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?=[^`]*$)|~{3,})(.*)$/;
const COMMENT_START = /^ {0,3}<!--/;
/** A code span or a comment within a paragraph. The limits keep a file of lone backticks from taking for ever. */
const LITERAL = /(?<!`)(`{1,9})(?!`)(?:(?!\n\n).){1,1000}?(?<!`)\1(?!`)|<!--.{0,1000}?-->/gs;
/** It may stand in an aside, an emphasis, a link's text, a table's cell, a tag or quotes. */
const MENTION = /(?<=^|[\s([*_|:>"'“‘])@((?:\\ |[^\s\\@|"])(?:\\ |(?!\][([])[^\s\\|"”’<]){0,1000})/g;

/**
 * A text without its block comments, which are notes for people, and the `@file` mentions in it. Code and comments
 * mention nothing.
 */
export function parseMarkdown(source: string): { text: string; mentions: string[] } {
  const lines = source.split("\n");
  const lastCommentEnd = lines.findLastIndex((line) => line.includes("-->"));
  const kept: string[] = [];
  const prose: string[] = [];
  let fence: string | undefined;
  let inComment = false;
  for (const [index, whole] of lines.entries()) {
    let line = whole;
    inComment ||= !fence && index <= lastCommentEnd && COMMENT_START.test(line);
    if (inComment) {
      const end = line.indexOf("-->");
      inComment = end === -1;
      line = inComment ? "" : line.slice(end + "-->".length).trim();
      if (!line) continue;
    }
    const [, marks, rest] = FENCE.exec(line) ?? [];
    kept.push(line);
    prose.push(fence || marks ? "" : line);
    if (!fence) fence = marks;
    else if (marks?.startsWith(fence) && !rest?.trim()) fence = undefined;
  }
  const mentions = prose.join("\n").replace(LITERAL, " ").matchAll(MENTION);
  return {
    text: kept.join("\n").trim(),
    mentions: [...new Set(mentions.map(([, name = ""]) => name.replaceAll("\\ ", " ")))],
  };
}
