import type { Hash } from "node:crypto";
import { appendFileSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { redact, type Secrets } from "./secrets.ts";

const MAX_KEPT_BYTES = 64_000_000;

/** Where output that is too long for a result is kept, and what must not be kept with it. */
export interface OutputStore {
  outputFolder: string;
  secrets: Secrets;
}

/** The notice in a result that was cut, up to the name of the file that has it all. */
const NOTICE =
  /^\[(Only the end|Cut in line) [^\n]{0,80}Use read or grep for (all of it|the first)[^\n]*\/([0-9a-f]{16}\.txt)\]/gm;

/** One end of a kept output, by its file's name. Undefined when the file is gone. */
export type ReadKept = (name: string, side: "start" | "end") => string | undefined;

/** Which end of its output a result lacks, and the file that has it. */
export function findKept(result: string): { name: string; side: "start" | "end" } | undefined {
  const [, how, extent, name] = [...result.matchAll(NOTICE)].at(-1) ?? [];
  if (!name) return undefined;
  if (how === "Only the end") return { name, side: "start" };
  return extent === "all of it" ? { name, side: "end" } : undefined;
}

/**
 * A private file for output that is too long for a result. It is named by its content, so that the same output gives
 * the same result, which is how a loop is noticed. It never throws: the call is worth more than the copy.
 */
export class KeptOutput {
  readonly #folder: string;
  readonly #draft: string;
  readonly #secrets: Secrets;
  // Loaded here, because most workers never need it.
  readonly #hash: Hash = process.getBuiltinModule("node:crypto").createHash("sha256");
  #bytes = 0;
  #heldBack = "";
  #failure?: string;

  constructor({ outputFolder: folder, secrets }: OutputStore) {
    this.#secrets = secrets;
    this.#folder = folder;
    this.#draft = join(folder, `${crypto.randomUUID()}.part`);
    this.#attempt(() => mkdirSync(folder, { recursive: true, mode: 0o700 }));
  }

  append(text: string): void {
    const clean = redact(this.#heldBack + text, this.#secrets);
    // Its end may be the start of a key.
    let cut = Math.max(0, clean.length - Math.max(0, ...Object.values(this.#secrets).map(({ length }) => length)));
    if (!clean.slice(cut).isWellFormed()) cut--;
    this.#heldBack = clean.slice(cut);
    this.#write(clean.slice(0, cut));
  }

  #write(text: string): void {
    const bytes = Buffer.from(text);
    const part = bytes.subarray(0, Math.max(0, MAX_KEPT_BYTES - this.#bytes));
    this.#bytes += bytes.length;
    if (part.length === 0) return;
    this.#hash.update(part);
    this.#attempt(() => appendFileSync(this.#draft, part, { mode: 0o600 }));
  }

  /** Returns a sentence that tells the model how to get the output. */
  close(): string {
    this.#write(this.#heldBack);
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
