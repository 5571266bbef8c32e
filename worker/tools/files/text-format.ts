const BYTE_ORDER_MARK = "\uFEFF";

/** UTF-8 has no bytes for half of a character, and Node would write U+FFFD in its place. */
export function checkEncodable(text: string): void {
  if (!text.isWellFormed())
    throw new Error("The new text has half of a surrogate pair, which UTF-8 cannot hold. Nothing was changed.");
}

/** Gives new text the line endings and the byte-order mark of the text that it replaces, and names what that changed. */
export function inFormatOf(old: string, given: string): { text: string; kept: string[] } {
  const [oldBody, body] = [old.replace(/^\uFEFF/, ""), given.replace(/^\uFEFF/, "")];
  const { text, name } = withEndingsOf(oldBody, body);
  const addsMark = old !== oldBody && given === body;
  return {
    text: (old !== oldBody || given !== body ? BYTE_ORDER_MARK : "") + text,
    kept: [...(text === body ? [] : [`${name} line endings`]), ...(addsMark ? ["byte-order mark"] : [])],
  };
}

/** Where the endings are mixed, a line that stays keeps its own, and any other gets the commonest. */
function withEndingsOf(old: string, text: string): { text: string; name?: string } {
  const all = old.split("\n").length - 1;
  const crlf = old.split("\r\n").length - 1;
  if (all === 0) return { text };
  const usual = 2 * crlf > all ? "\r\n" : "\n";
  if (crlf === 0 || crlf === all) return { text: text.replace(/\r?\n/g, usual), name: crlf ? "CRLF" : "LF" };

  const linesOf = (whole: string) =>
    whole.split(/(?<=\n)/).map((line) => ({ line, words: line.replace(/\r?\n$/, "") }));
  const twins = Map.groupBy(linesOf(old).reverse(), ({ words }) => words);
  const lines = linesOf(text).map(({ line, words }) => {
    const twin = twins.get(words)?.pop()?.line;
    return line === words ? line : twin?.endsWith("\n") ? twin : words + usual;
  });
  return { text: lines.join(""), name: "mixed" };
}
