import { setImmediate as nextTurn } from "node:timers/promises";
import { Type } from "typebox";
import type { ToolResult } from "../../protocol/conversation.ts";
import {
  countLines,
  fits,
  isInsideCharacter,
  MAX_BYTES,
  MAX_LINES,
  roomBeside,
  startOf,
  withNotice,
} from "../../protocol/result-limit.ts";
import { cutBeforeSecret, type Secrets } from "../../protocol/secrets.ts";
import { realPath } from "../../system/real-path.ts";
import { seenIn } from "../calls/seen-files.ts";
import { fitImage, imageType, MAX_IMAGE_BYTES } from "./files/image.ts";
import { isBinary, NEWLINE, OpenFile } from "./files/open-file.ts";
import { locate, requireFile } from "./files/paths.ts";
import { MAX_FILE_BYTES } from "./files/replace-file.ts";
import { tool } from "./tool.ts";

const SCAN_BYTES = 1 << 20;
/** A little more than a result holds, so that a window which does not reach the file's end never fits in one. */
const WINDOW_BYTES = MAX_BYTES + 8;
/** Stands for any notice below, when room is set aside for one. */
const ROOM_FOR_NOTICE = " ".repeat(120);
const NOT_UTF8 = "[This text is not UTF-8. \uFFFD stands for bytes that cannot be shown, and is not in the file.]";

export const read = tool({
  name: "read",
  description: "Read a text file or an image. A long file comes in parts.",
  parameters: Type.Object({
    path: Type.String(),
    offset: Type.Optional(Type.Integer({ minimum: 0, description: "First line, from 1" })),
    limit: Type.Optional(Type.Integer({ minimum: 1, description: "Number of lines" })),
    column: Type.Optional(Type.Integer({ minimum: 0, description: "Only to continue a cut line" })),
  }),
  kind: "read",
  replaySafe: true,
  async execute({ path: given, offset, limit, column }, call) {
    const { path, stats } = locate(given, call);
    requireFile(path, stats);
    const file = new OpenFile(path);
    try {
      const buffer = Buffer.allocUnsafe(WINDOW_BYTES);
      const start = file.read(0, buffer);
      if (start.length === 0) return { text: "[The file is empty.]" };
      if (imageType(start)) return readImage(file, stats.size);
      if (isBinary(start)) throw new Error(`${path} is a binary file (${stats.size} bytes), not UTF-8 text.`);

      const from = { line: offset || 1, column: column || 1 };
      const position = (await startOfLine(file, from.line, call.signal)) + from.column - 1;
      const window = position === 0 ? start : file.read(position, buffer);
      if (window.length === 0) throw new Error(`Column ${from.column} of line ${from.line} is past the file's end.`);
      const { text, notice } = pageWithRemark({ window, from, limit: limit ?? MAX_LINES, secrets: call.secrets });
      const shown = Buffer.from(text);
      const isAll = position === 0 && !notice;
      const content = isAll ? window : stats.size <= MAX_FILE_BYTES && file.read(0, Buffer.allocUnsafe(stats.size));
      // They differ for bytes that are not UTF-8, and for a file that was saved between the two reads.
      const isAsShown = content && shown.equals(content.subarray(position, position + shown.length));
      return {
        text: (notice ? withNotice(text, notice) : text).replace(/^\uFEFF/, ""),
        seen: isAsShown ? seenIn(realPath(path), content, position, position + shown.length) : undefined,
      };
    } finally {
      file.close();
    }
  },
});

function readImage(file: OpenFile, size: number): ToolResult {
  const fitted = fitImage(file.read(0, Buffer.allocUnsafe(Math.min(size, MAX_IMAGE_BYTES + 1))));
  if (fitted.problem !== undefined) throw new Error(`This image cannot be shown: it ${fitted.problem}.`);
  const { image, scaled } = fitted;
  return { text: `[${image.mimeType}, ${scaled ?? `${size} bytes`}]`, images: [image] };
}

async function startOfLine(file: OpenFile, wanted: number, signal: AbortSignal): Promise<number> {
  if (wanted === 1) return 0;
  const buffer = Buffer.allocUnsafe(SCAN_BYTES);
  let line = 0;
  let atLineStart = true;
  for (let position = 0; ; position += SCAN_BYTES) {
    const bytes = file.read(position, buffer);
    for (let at = 0; at < bytes.length; ) {
      if (atLineStart && ++line === wanted) return position + at;
      const end = bytes.indexOf(NEWLINE, at);
      atLineStart = end !== -1;
      at = atLineStart ? end + 1 : bytes.length;
    }
    if (bytes.length < SCAN_BYTES) throw new Error(`Offset ${wanted} is past the file's last line, ${line}.`);
    await nextTurn();
    signal.throwIfAborted();
  }
}

interface FilePosition {
  line: number;
  /** In bytes, from 1. */
  column: number;
}

interface Source {
  window: Buffer;
  from: FilePosition;
  /** In lines. */
  limit: number;
  secrets: Secrets;
}

interface Page {
  text: string;
  /** Says how to go on, when the file does. */
  notice?: string;
}

function pageWithRemark(source: Source): Page {
  const plain = page(source, ROOM_FOR_NOTICE);
  const shown = Buffer.from(plain.text);
  if (shown.equals(source.window.subarray(0, shown.length))) return plain;
  const { text, notice } = page(source, withNotice(NOT_UTF8, ROOM_FOR_NOTICE), NOT_UTF8);
  return { text, notice: notice ? withNotice(NOT_UTF8, notice) : NOT_UTF8 };
}

/** Leaves room for `ifCut` after a part of the file, and for `ifWhole` after its end. */
function page(source: Source, ifCut: string, ifWhole?: string): Page {
  const { window, from, limit } = source;
  const text = window.toString();
  if (fits(ifWhole ? withNotice(text, ifWhole) : text) && countLines(text) <= limit) return { text };
  const lines = startOf(text, ifCut)
    .split(/(?<=\n)/, limit)
    .filter((line) => line.endsWith("\n"));
  if (lines.length === 0) return partOfLine(source, roomBeside(ifCut));
  const next = from.line + lines.length;
  return { text: lines.join(""), notice: `[Lines ${from.line}-${next - 1}. Continue with offset=${next}.]` };
}

function partOfLine({ window, from, secrets }: Source, room: number): Page {
  let end = Math.min(room - 3, window.length);
  // A byte that is not UTF-8 is shown as a character of three, and so is the piece of a character at the cut.
  if (Buffer.byteLength(window.toString("utf8", 0, end)) > end + 2) end = Math.floor(room / 3);
  for (let back = 0; back < 3 && isInsideCharacter(window, end); back++) end--;
  end = cutBeforeSecret(window, end, secrets);
  const notice = `[Line ${from.line} goes on. Continue with offset=${from.line}, column=${from.column + end}.]`;
  return { text: window.toString("utf8", 0, end), notice };
}
