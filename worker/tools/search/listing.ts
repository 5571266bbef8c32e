import { MAX_BYTES, MAX_LINES } from "../../../protocol/result-limit.ts";
import type { Walk } from "./walk.ts";

const NOTICE_BYTES = 300;

/** Gathers lines until a result is full, and then ends the search that yields them. */
export async function listing(
  batches: AsyncIterable<string[]>,
  walk: Walk,
  words: { ifNone: string; ifCut: string; countIgnored?: boolean },
): Promise<string> {
  const { lines, cut } = await gather(batches);
  const notes = [
    cut && `Stopped after ${lines.length} lines. ${words.ifCut}`,
    lines.length === 0 && words.ifNone,
    (lines.length === 0 || words.countIgnored) &&
      walk.ignored > 0 &&
      `Left out by .gitignore: ${walk.ignored}. To look into an ignored folder, give it as path.`,
    walk.unreadable > 0 && `Could not be read: ${walk.unreadable}.`,
    walk.notUtf8 > 0 && `Files that are not UTF-8, so matches may be missing: ${walk.notUtf8}.`,
  ].filter(Boolean);
  return [...lines, ...(notes.length > 0 ? [`[${notes.join(" ")}]`] : [])].join("\n");
}

async function gather(batches: AsyncIterable<string[]>): Promise<{ lines: string[]; cut: boolean }> {
  const lines: string[] = [];
  let bytes = NOTICE_BYTES;
  for await (const batch of batches) {
    for (const line of batch) {
      bytes += Buffer.byteLength(line) + 1;
      if (bytes > MAX_BYTES || lines.length === MAX_LINES - 1) return { lines, cut: true };
      lines.push(line);
    }
  }
  return { lines, cut: false };
}
