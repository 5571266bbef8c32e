import { closeSync, constants, openSync, readFileSync, statSync, writeSync } from "node:fs";
import { join } from "node:path";
import { bootId } from "../../system/processes.ts";

// SQLite takes damage in its write-ahead log for the log's end, and says nothing. So how far the journal has come is
// also noted beside it. The note follows each commit and is never synced: it may lag, but it is never ahead.

/** Each note overwrites all of the last. */
const NOTE_LENGTH = 80;

export const watermarkPath = (folder: string) => join(folder, "watermark");

/**
 * The `seq` that the journal must reach. Once the machine has restarted, only what was synced can be counted on.
 * In a copy of a live run, the note may well be younger than the journal.
 */
export function readWatermark(folder: string): { seq: number; isCopy: boolean } {
  const { synced, committed, boot, inode } = readNote(folder);
  return { seq: boot && boot === bootId() ? committed : synced, isCopy: inode !== inodeOf(folder) };
}

export class WatermarkWriter {
  readonly #descriptor: number;
  readonly #inode: string;
  #synced: number;

  constructor(folder: string) {
    this.#synced = readNote(folder).synced;
    this.#inode = inodeOf(folder);
    this.#descriptor = openSync(watermarkPath(folder), constants.O_WRONLY | constants.O_CREAT, 0o600);
  }

  raise(seq: number, isSynced: boolean): void {
    if (isSynced) this.#synced = seq;
    writeSync(this.#descriptor, `${this.#synced} ${seq} ${bootId()} ${this.#inode}`.padEnd(NOTE_LENGTH), 0);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

const inodeOf = (folder: string) => String(statSync(folder).ino);

function readNote(folder: string): { synced: number; committed: number; boot?: string; inode?: string } {
  try {
    const [synced, committed, boot, inode] = readFileSync(watermarkPath(folder), "utf8").split(" ");
    return { synced: Number(synced) || 0, committed: Number(committed) || 0, boot, inode };
  } catch {
    return { synced: 0, committed: 0 }; // A journal is whole without it.
  }
}
