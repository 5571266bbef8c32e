import { readFileSync } from "node:fs";
import type { Readable } from "node:stream";
import { within } from "../../system/errors.ts";
import { decodeText } from "../../system/text/decode.ts";

/** `source` says where the bytes are from. */
export function decodeInput(bytes: Uint8Array, source: string): string {
  return within(source, () => decodeText(bytes));
}

/** Node has put U+FFFD for an argument's bytes that are not UTF-8. Only Linux keeps them, until the title is set. */
export function checkArguments(args: string[]): void {
  if (process.platform !== "linux" || !args.some((arg) => arg.includes("\uFFFD"))) return;
  const bytes = readFileSync("/proc/self/cmdline").map((byte) => byte || 0x20);
  decodeInput(bytes, "An argument of this command");
}

/** All of a stream, or nothing as soon as it passes `limit` bytes, so that an endless one is refused at once. */
export async function readAtMost(stream: Readable, limit: number): Promise<Buffer | undefined> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of stream) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}
