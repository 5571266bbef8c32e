import type { FileDiff } from "../../../protocol/changes.ts";
import { PREAMBLE, showEscapes } from "../../patch-text.ts";
import type { Line } from "./passage.ts";
import { accent, alarm, bad, dim, good, plain, type Style } from "./style.ts";

const MAX_BYTES = 1024 * 1024;
const MAX_LINES = 20_000;
const BINARY = /^(GIT binary patch|Binary files )/;
const STYLES: Record<string, Style> = { "+": good, "-": bad, "@": accent, "\\": dim };

/** The start of a file's patch. `command` is the one that prints all of it. */
export function patchLines({ patch }: FileDiff, command: string): Line[] {
  if (patch.length === 0) return [{ text: "Its content is not on record.", style: dim }];
  const texts = new TextDecoder()
    .decode(patch.subarray(0, MAX_BYTES))
    .replace(/\n$/, "")
    .split("\n", MAX_LINES + 1);
  const lines: Line[] = [];
  let part: "header" | "hunks" | "binary" = "header";
  for (const text of texts.slice(0, MAX_LINES)) {
    // A file that became a link has two patches, and so may one that someone else changed in between.
    if (text.startsWith("diff --git ")) part = "header";
    else if (part === "header" && text.startsWith("@@")) part = "hunks";
    if (part === "hunks") lines.push(hunkLine(text));
    else if (part === "header" && BINARY.test(text)) {
      part = "binary";
      lines.push({ text: "A binary file. Its content is not shown.", style: dim });
    } else if (part === "header" && !PREAMBLE.test(text)) lines.push({ text, style: dim });
  }
  if (lines.length === 0) return [{ text: "An empty file.", style: dim }];
  const isCut = patch.length > MAX_BYTES || texts.length > MAX_LINES;
  if (!isCut || (part === "binary" && !hasLaterPatch(patch))) return lines;
  const warn = (text: string) => ({ text: `${text} \`${command}\` has all of it.`, style: alarm });
  return [warn("This patch is cut."), ...lines, warn("… Cut here.")];
}

export const hunkLine = (text: string): Line => ({
  text: showEscapes(text),
  style: STYLES[text.charAt(0)] ?? plain,
});

const hasLaterPatch = ({ buffer, byteOffset, length }: Uint8Array) =>
  Buffer.from(buffer, byteOffset, length).includes("\ndiff --git ", MAX_BYTES);
