import { UsageError } from "../errors.ts";

/** What a person wrote, without its byte-order mark. The caller says whose bytes they were. */
export function decodeText(bytes: Uint8Array): string {
  try {
    const text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
    // UTF-16 without a mark is valid UTF-8, with a zero after each letter.
    if (!text.includes("\0")) return text;
  } catch {}
  throw new UsageError("This is not UTF-8 text. Save it as UTF-8.");
}
