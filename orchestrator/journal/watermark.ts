import { closeSync, constants, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { bootId } from "../../protocol/processes.ts";

// SQLite takes damage in its write-ahead log for the log's end, and says nothing. So how far the journal has come is
// also noted beside it. The note follows each commit and is never synced: it may lag, but it is never ahead.

/** Each note overwrites all of the last. */
const NOTE_LENGTH = 64;

export const watermarkPath = (folder: string) => join(folder, "watermark");

/** The `seq` that the journal must reach. Once the machine has restarted, only what was synced can be counted on. */
export function readWatermark(folder: string): number {
  const { synced, committed, boot } = readNote(folder);
  return boot && boot === bootId() ? committed : synced;
}

export class WatermarkWriter {
  readonly #descriptor: number;
  #synced: number;

  constructor(folder: string) {
    this.#synced = readNote(folder).synced;
    this.#descriptor = openSync(watermarkPath(folder), constants.O_WRONLY | constants.O_CREAT, 0o600);
  }

  raise(seq: number, isSynced: boolean): void {
    if (isSynced) this.#synced = seq;
    writeSync(this.#descriptor, `${this.#synced} ${seq} ${bootId()}`.padEnd(NOTE_LENGTH), 0);
  }

  close(): void {
    closeSync(this.#descriptor);
  }
}

function readNote(folder: string): { synced: number; committed: number; boot?: string } {
  try {
    const [synced, committed, boot] = readFileSync(watermarkPath(folder), "utf8").split(" ");
    return { synced: Number(synced) || 0, committed: Number(committed) || 0, boot };
  } catch {
    return { synced: 0, committed: 0 }; // A journal is whole without it.
  }
}
