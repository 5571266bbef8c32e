import { isUtf8 } from "node:buffer";
import type { Stats } from "node:fs";
import { messageOf } from "../../../system/errors.ts";
import { countNewlines, isBinary, isUtf16, NEWLINE, OpenFile, SNIFFED_BYTES } from "../files/open-file.ts";
import { locate, requireFile } from "../files/paths.ts";
import type { CallContext } from "../tool.ts";
import { FoundLines, type Piece } from "./found-lines.ts";
import { matchingGlob } from "./glob.ts";
import { listing } from "./listing.ts";
import { Matcher } from "./matcher.ts";
import { type FolderEntry, Walk } from "./walk.ts";

const PIECE_BYTES = 1 << 20;
/** The pieces of a longer line overlap by this much, so that a match across the cut is found. */
const OVERLAP_BYTES = 4096;
/** A pattern without these finds the same in Latin-1 and its like as in UTF-8. */
const NOT_ASCII = /\P{ASCII}|\\[upPx]/u;

interface Query {
  pattern: string;
  path: string;
  glob?: string;
  ignoreCase?: boolean;
  context?: number;
}

export async function searchText(query: Query, call: CallContext) {
  const pattern = compile(query);
  const { path, stats } = locate(query.path, call);
  if (!stats.isDirectory()) requireSearchable(path, stats);
  const walk = new Walk(path, call);
  return Matcher.lend(call.signal, (matcher) => {
    const tree = query.glob ? matchingGlob(query.glob, walk, matcher) : walk.batches();
    const files = stats.isFile() ? [[{ path, kind: "file" as const }]] : searchable(tree, walk, call);
    const pieces = piecesOfAll(files, walk, NOT_ASCII.test(query.pattern));
    return listing(
      matchingLines(pattern, pieces, matcher, new FoundLines(walk, query.context ?? 0, call.secrets)),
      walk,
      {
        ifNone: "No matches in text files.",
        ifCut: "Narrow the pattern, path or glob for the rest.",
      },
    );
  });
}

/** "No matches" would be untrue of a file that was never looked into. */
function requireSearchable(path: string, stats: Stats): void {
  requireFile(path, stats);
  const file = new OpenFile(path);
  try {
    const start = file.read(0, Buffer.allocUnsafe(SNIFFED_BYTES));
    if (isBinary(start)) throw new Error(`${path} was not searched: it is binary or UTF-16, not UTF-8 text.`);
  } finally {
    file.close();
  }
}

function compile({ pattern, ignoreCase }: Query): RegExp {
  // JavaScript would take [[:space:]] for a few letters and a bracket, and find nothing in silence.
  const posixClass = /\[:[a-z]+:\](?=.*\])/.exec(pattern.slice(0, 1000));
  if (posixClass) throw new Error(`JavaScript patterns have no ${posixClass[0]}. Use \\s, \\d, \\w or a range.`);
  const source = pattern.replace(/^\(\?i\)/, "");
  // Only where it is needed, because Unicode mode refuses the harmless escapes that models write, such as \- and \".
  const unicode = /\\[pPu]\{|[\u{10000}-\u{10ffff}]/u.test(source);
  try {
    return new RegExp(source, (ignoreCase || source !== pattern ? "i" : "") + (unicode ? "u" : ""));
  } catch (error) {
    throw new Error(`${messageOf(error)}. To find one of ( ) [ ] { } * + ? itself, put a backslash before it.`);
  }
}

/** A file that the model names has been judged with the call. Those that a walk comes upon have not. */
async function* searchable(
  batches: AsyncIterable<FolderEntry[]>,
  walk: Walk,
  call: CallContext,
): AsyncGenerator<FolderEntry[]> {
  for await (const batch of batches) {
    const files = batch.filter(({ kind }) => kind === "file");
    const allowed = files.filter(({ path }) => call.maySearch(path));
    walk.unreadable += files.length - allowed.length;
    yield allowed;
  }
}

async function* matchingLines(pattern: RegExp, batches: AsyncIterable<Piece[]>, matcher: Matcher, found: FoundLines) {
  for await (const pieces of batches) {
    const texts = pieces.map(({ text }) => text);
    const hits = Map.groupBy(await matcher.match(pattern, texts), (hit) => hit.text);
    yield pieces.flatMap((piece, index) => found.in(piece, hits.get(index) ?? []));
  }
}

async function* piecesOfAll(
  batches: AsyncIterable<FolderEntry[]> | FolderEntry[][],
  walk: Walk,
  needsUtf8: boolean,
): AsyncGenerator<Piece[]> {
  const buffer = Buffer.allocUnsafe(PIECE_BYTES);
  for await (const batch of batches) {
    const pieces: Piece[] = [];
    let size = 0;
    for (const file of batch) {
      try {
        for (const piece of piecesOf(file, buffer, walk, needsUtf8)) {
          pieces.push(piece);
          size += piece.text.length;
          if (size < PIECE_BYTES / 2) continue;
          yield pieces.splice(0);
          size = 0;
        }
      } catch {
        walk.unreadable++;
      }
    }
    yield pieces;
  }
}

function* piecesOf(file: FolderEntry, buffer: Buffer, walk: Walk, needsUtf8: boolean): Generator<Piece> {
  const opened = new OpenFile(file.path);
  try {
    const start = opened.read(0, buffer.subarray(0, SNIFFED_BYTES));
    let isCounted = isUtf16(start);
    if (isCounted) walk.notUtf8++;
    if (isBinary(start)) return;
    for (let position = 0, firstLine = 1, startsLine = true; ; ) {
      const bytes = start.length < SNIFFED_BYTES ? start : opened.read(position, buffer);
      const isLast = bytes.length < buffer.length;
      const wholeLines = isLast ? bytes.length : bytes.lastIndexOf(NEWLINE) + 1;
      const text = bytes.toString("utf8", 0, wholeLines || bytes.length);
      // A piece of a long line may begin or end inside a character.
      if (needsUtf8 && !isCounted && startsLine && !isUtf8(bytes.subarray(0, wholeLines))) {
        walk.notUtf8++;
        isCounted = true;
      }
      startsLine = wholeLines > 0;
      yield { file, firstLine, text: position === 0 ? text.replace(/^\uFEFF/, "") : text };
      if (isLast) return;
      firstLine += countNewlines(bytes);
      position += wholeLines || bytes.length - OVERLAP_BYTES;
    }
  } finally {
    opened.close();
  }
}
