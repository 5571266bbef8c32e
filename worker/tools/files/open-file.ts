import { closeSync, constants, openSync, readSync } from "node:fs";

/** Git looks as far for a NUL to tell binary from text. */
export const SNIFFED_BYTES = 8000;
export const NEWLINE = 0x0a;

/** A file that is read in windows. The calls block: for a local file that is several times cheaper than a promise. */
export class OpenFile {
  readonly #descriptor: number;

  constructor(path: string) {
    // Should a pipe have taken the file's place, a plain open would wait for a writer for ever.
    this.#descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  }

  /** Returns the part of `buffer` that it filled, which is all of it unless the file ends. */
  read(position: number, buffer: Buffer): Buffer {
    let filled = 0;
    while (filled < buffer.length) {
      const count = readSync(this.#descriptor, buffer, filled, buffer.length - filled, position + filled);
      if (count === 0) break;
      filled += count;
    }
    return buffer.subarray(0, filled);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

export const isBinary = (start: Buffer) => start.subarray(0, SNIFFED_BYTES).includes(0);

/** By its byte-order mark. */
export const isUtf16 = (start: Buffer) => ["fffe", "feff"].includes(start.toString("hex", 0, 2));

export function countNewlines(bytes: Buffer): number {
  let count = 0;
  for (let at = bytes.indexOf(NEWLINE); at !== -1; at = bytes.indexOf(NEWLINE, at + 1)) count++;
  return count;
}
