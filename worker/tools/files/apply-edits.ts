import { isUtf8 } from "node:buffer";
import { countLines } from "../../../protocol/result-limit.ts";
import { describeDifference, findLookAlike } from "./look-alikes.ts";
import { isBinary, isUtf16 } from "./open-file.ts";
import { checkEncodable } from "./text-format.ts";

// The strings here hold one byte in each character (Latin-1), so that bytes which are not UTF-8 pass through unharmed.
// Edits are found in the "plain" text, where every line ends in LF, and then made in the original.

const LINES_NAMED = 5;

export interface Edit {
  oldText: string;
  newText: string;
}

interface Change {
  name: string;
  start: number;
  end: number;
  text: string;
}

/** Throws, saying why, unless each edit has one place of its own. */
export function applyEdits(file: Buffer, edits: Edit[]): Buffer {
  if (isBinary(file) || isUtf16(file)) throw refusal("The file is binary or UTF-16, not UTF-8 text. Use a command.");
  const takesOnlyAscii = !isUtf8(file);
  const original = file.toString("latin1");
  const plain = original.replaceAll("\r\n", "\n");
  const changes = edits.map((edit, index) => place(edit, `edits[${index}]`, plain)).sort((a, b) => a.start - b.start);
  for (const [index, change] of changes.entries()) {
    const next = changes[index + 1];
    if (next && next.start < change.end) throw refusal(`${change.name} and ${next.name} overlap. Join them into one.`);
  }

  const inOriginal = positionsIn(original);
  let result = "";
  let copied = 0;
  for (const change of changes) {
    const { start, end, text } = narrow(change, plain);
    if (takesOnlyAscii && /\P{ASCII}/u.test(text))
      throw refusal(
        `The file is not UTF-8, so ${change.name}.newText would leave it in two encodings. Write only ASCII, or convert the file with a command such as iconv.`,
      );
    // In Shift-JIS, GBK and Big5, the second byte of a character may look like a letter.
    if (takesOnlyAscii && /^[\x81-\xfe][@-~]$/.test(plain.slice(start - 1, start + 1)))
      throw refusal(`The file is not UTF-8, and ${change.name} may change half of a character. Use a command.`);
    const [from, to] = [inOriginal(start), inOriginal(end)];
    result += original.slice(copied, from) + withEndings(text, original, from, to);
    copied = to;
  }
  return Buffer.from(result + original.slice(copied), "latin1");
}

function place(edit: Edit, name: string, plain: string): Change {
  checkEncodable(edit.newText);
  const wanted = toPlain(edit.oldText);
  if (wanted === "") throw refusal(`${name}.oldText is empty. To insert, quote the text beside the place.`);
  const found: number[] = [];
  for (let at = plain.indexOf(wanted); at !== -1 && found.length <= LINES_NAMED; at = plain.indexOf(wanted, at + 1)) {
    found.push(at);
  }
  const [start] = found;
  if (start === undefined) throw refusal(`No match for ${name}.oldText. ${adviceFor(edit.oldText, plain)}`);
  if (found.length > 1) {
    const lines = found.map((at, index) => (index < LINES_NAMED ? countLines(plain.slice(0, at + 1)) : "…"));
    throw refusal(
      `Several matches for ${name}.oldText, at lines ${lines.join(", ")}. Quote more of the text around it.`,
    );
  }
  return { name, start, end: start + wanted.length, text: toPlain(edit.newText) };
}

function adviceFor(oldText: string, plain: string): string {
  if (oldText.includes("\uFFFD")) return "\uFFFD stands for a byte that is not UTF-8: quote only the text beside it.";
  const twin = findLookAlike(Buffer.from(plain, "latin1").toString(), oldText.replaceAll("\r\n", "\n"));
  if (twin)
    return `The text from line ${twin.line} looks the same, but ${describeDifference(twin.passage, oldText.replaceAll("\r\n", "\n"))}.`;
  const squeeze = (text: string) => text.replace(/[ \t\r\n]+/g, "");
  return squeeze(plain).includes(squeeze(toPlain(oldText)))
    ? "The file has that text with different white space: read it and copy it exactly."
    : "Read the file again: it may have changed.";
}

/** Leaves out what the old and the new text share at both ends, so that lines quoted as context keep their endings. */
function narrow({ start, end, text }: Change, plain: string): Omit<Change, "name"> {
  const shorter = Math.min(end - start, text.length);
  let head = 0;
  while (head < shorter && plain[start + head] === text[head]) head++;
  let tail = 0;
  while (head + tail < shorter && plain[end - 1 - tail] === text.at(-1 - tail)) tail++;
  return { start: start + head, end: end - tail, text: text.slice(head, text.length - tail) };
}

/** Each new line ends as the line that it replaces did. Further ones end as the line where the change begins. */
function withEndings(text: string, original: string, from: number, to: number): string {
  const replaced = original.slice(from, to).match(/\r?\n/g) ?? [];
  const next = original.indexOf("\n", from);
  const usual = original[(next === -1 ? original.lastIndexOf("\n") : next) - 1] === "\r" ? "\r\n" : "\n";
  let line = 0;
  return text.replaceAll("\n", () => replaced[line++] ?? usual);
}

/** Maps positions in the plain text, asked for in rising order, to the original. */
function positionsIn(original: string): (position: number) => number {
  let dropped = 0;
  let next = original.indexOf("\r\n");
  return (position) => {
    for (; next !== -1 && next < position + dropped; dropped++) next = original.indexOf("\r\n", next + 2);
    return position + dropped;
  };
}

/** A byte-order mark is dropped from an edit, so the file's own is neither lost nor doubled. */
const toPlain = (text: string) => Buffer.from(text.replace(/^\uFEFF/, "").replaceAll("\r\n", "\n")).toString("latin1");

const refusal = (reason: string) => new Error(`${reason} Nothing was changed.`);
