// Markdown would drop marks that are part of a path, a name or a pattern. While it is drawn, each has a stand-in.

/** The stand-ins are ASCII moved into the private use area, where each is one column wide. */
const SHIFT = 0xf600;
const STAND_INS = /[\uf620-\uf67f]/g;

const LITERAL = new RegExp(
  [
    /\\[!-_{-~]?/, // with what it would escape, but for a backtick, which may end a span
    /_{2,}/,
    /(?<=[/.])_(?=\w)|_(?=\/|\.\w)/,
    /(?<!~)~(?!~)/,
    /(?<=\/)\*+|(?<!\*)\*+(?=\/|\.\w)/, // a glob
    /(?<=[!-)+-_{}])\*(?=[!-)+-/:-@[-_{}])(?<![A-Za-z\d]\*)/, // `count(*)`, `(.*)`
    /(?<=[\w.)\]])\*+(?=[\w\\(]|\[(?!\^))/, // inside a word
  ]
    .map(({ source }) => source)
    .join("|"),
  "g",
);

const shifted = (text: string, by: number) =>
  text.replace(/./g, (mark) => String.fromCharCode(mark.charCodeAt(0) + by));

/** Undefined for a text that has such characters of its own. */
export const hideMarks = (text: string) =>
  text.search(STAND_INS) < 0 ? text.replace(LITERAL, (marks) => shifted(marks, SHIFT)) : undefined;

export const showMarks = (line: string) => line.replace(STAND_INS, (mark) => shifted(mark, -SHIFT));

/** Markdown may drop any other mark, but a drawing with fewer of these than its source has lost something. */
export const countLetters = (text: string) => text.replace(/[^\p{L}\p{N}]+/gu, "").length;
