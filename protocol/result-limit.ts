import type { Hash } from "node:crypto";
import { appendFileSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";

export const MAX_LINES = 2000;
export const MAX_BYTES = 50_000;
const MAX_KEPT_BYTES = 64_000_000;

/** A result keeps its start, and ends by saying where the rest is. One that is within the limits is unchanged. */
export function limitResult(text: string, outputFolder: string): string {
  if (fits(text)) return text;
  const kept = new KeptOutput(outputFolder);
  kept.append(Buffer.from(text));
  const where = kept.close();
  const total = countLines(text);
  const notice = (line: number) => `[Cut in line ${line} of ${total}. ${where}]`;
  const start = startOf(text, notice(total));
  return withNotice(start, notice(countLines(`${start}.`)));
}

export function fits(text: string): boolean {
  return Buffer.byteLength(text) <= MAX_BYTES && countLines(text) <= MAX_LINES;
}

/** As much of a text's start as fits in a result beside `notice`. */
export function startOf(text: string, notice: string): string {
  const { read } = new TextEncoder().encodeInto(text, new Uint8Array(roomBeside(notice)));
  const lines = text.slice(0, read).split(/(?<=\n)/, MAX_LINES - 1);
  return lines.join("");
}

/** As much of a text's end as fits in a result beside `notice`. */
export function endOf(text: string, notice: string): string {
  const bytes = Buffer.from(text);
  let start = Math.max(0, bytes.length - roomBeside(notice));
  while (isInsideCharacter(bytes, start)) start++;
  const lines = bytes.toString("utf8", start).split(/(?<=\n)/);
  return lines.slice(countLines(notice) - MAX_LINES).join("");
}

export function withNotice(text: string, notice: string): string {
  return text === "" || text.endsWith("\n") ? text + notice : `${text}\n${notice}`;
}

export const roomBeside = (notice: string) => Math.max(0, MAX_BYTES - Buffer.byteLength(notice) - 1);

export const isInsideCharacter = (utf8: Uint8Array, index: number) => (utf8[index] ?? 0) >> 6 === 0b10;

export function countLines(text: string): number {
  let lines = text === "" || text.endsWith("\n") ? 0 : 1;
  for (let at = text.indexOf("\n"); at !== -1; at = text.indexOf("\n", at + 1)) lines++;
  return lines;
}

/**
 * A private file for output that is too long for a result. It is named by its content, so that the same output gives
 * the same result, which is how a loop is noticed. It never throws: the call is worth more than the copy.
 */
export class KeptOutput {
  readonly #folder: string;
  readonly #draft: string;
  // Loaded here, because most workers never need it.
  readonly #hash: Hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  #bytes = 0;
  #failure?: string;

  constructor(folder: string) {
    this.#folder = folder;
    this.#draft = join(folder, `${crypto.randomUUID()}.part`);
    this.#attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  }

  append(bytes: Uint8Array): void {
    const part = bytes.subarray(0, Math.max(0, MAX_KEPT_BYTES - this.#bytes));
    this.#bytes += bytes.length;
    if (part.length === 0) return;
    this.#hash.update(part);
    this.#attempt(() => appendFileSync(this.#draft, part, { mode: 0o600 }));
  }

  /** Returns a sentence that tells the model how to get the output. */
  close(): string {
    const path = join(this.#folder, `${this.#hash.digest("hex").slice(0, 16)}.txt`);
    this.#attempt(() => renameSync(this.#draft, path));
    if (this.#failure !== undefined) return `The rest could not be saved (${this.#failure}): ask for less at a time.`;
    return `Use read or grep for ${this.#bytes > MAX_KEPT_BYTES ? `the first ${MAX_KEPT_BYTES / 1e6} MB` : "all of it"}: ${path}`;
  }

  #attempt(step: () => void): void {
    if (this.#failure !== undefined) return;
    try {
      step();
    } catch (error) {
      this.#failure = (error as NodeJS.ErrnoException).code ?? "unknown error";
      try {
        rmSync(this.#draft);
      } catch {
        // It was never made.
      }
    }
  }
}
