import { createReadStream, createWriteStream } from "node:fs";
import { rename, rm, stat } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import { createGunzip } from "node:zlib";
import { create, entries, type ReadEntry } from "tar";
import { type Static, Type } from "typebox";
import { SavedWork } from "../../../protocol/worktree-events.ts";
import { UsageError } from "../../../system/errors.ts";
import { shownName } from "../../../system/text/shown-name.ts";

// An exported run is a gzipped tar file. Every later release must import it: add optional fields and new entries only,
// or else raise the format and keep reading the old one.

export const FORMAT = 1;
export const MANIFEST = "manifest.json";
export const JOURNAL = "journal.jsonl";
export const PACK = "checkpoints.pack";
export const OUTPUT = /^output\/[0-9a-f]{16}\.txt$/;

const MAX_BYTES = 2_000_000_000;
const MAX_ENTRIES = 100_000;
/** These two are held in memory. */
const MAX_TEXT_BYTES = 500_000_000;
/** Of headers and padding, for each entry. */
const FRAME_BYTES = 2048;

/** The first entry. Paths are from the top of the checkout. */
export const Manifest = Type.Object({
  format: Type.Literal(FORMAT),
  run: Type.String({ pattern: "^[0-9a-f]{10}$" }),
  /** How many the journal has. */
  events: Type.Integer({ minimum: 1 }),
  project: Type.String(),
  cwd: Type.String(),
  /** These two are absolute where they lay outside it. */
  config: Type.Optional(Type.String()),
  workflow: Type.Optional(Type.String()),
  worktrees: Type.Array(SavedWork),
});
export type Manifest = Static<typeof Manifest>;

export class TooLarge extends UsageError {}

/** Counts entries against the limits, which are the same for writing and for reading. */
class Tally {
  #bytes = 0;
  #count = 0;

  add(name: string, size: number): void {
    this.#bytes += size;
    if (this.#bytes > MAX_BYTES) throw new TooLarge("it holds over 2 GB");
    if (++this.#count > MAX_ENTRIES) throw new TooLarge("it holds over 100,000 long outputs");
    if ((name === MANIFEST || name === JOURNAL) && size > MAX_TEXT_BYTES)
      throw new TooLarge("its journal is over 500 MB");
  }
}

/** `file` is either whole or as it was, and only its owner can read it. */
export async function writeArchive(file: string, folder: string, names: string[]): Promise<void> {
  const tally = new Tally();
  for (const name of names) tally.add(name, (await stat(join(folder, name))).size);
  const draft = `${file}.${process.pid}.part`;
  try {
    const archive = create({ cwd: folder, gzip: true, portable: true, strict: true }, names);
    await pipeline(archive, createWriteStream(draft, { mode: 0o600, flush: true }));
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}

/** Yields plain files with the known names, each once. Only its end shows that the whole file is sound. */
export async function* readArchive(file: string): AsyncGenerator<ReadEntry> {
  if ((await stat(file)).size > MAX_BYTES) throw new TooLarge("it is over 2 GB");
  const gunzip = createGunzip();
  pipeline(createReadStream(file), gunzip).catch(() => {}); // Whoever reads gets the error.
  let bytes = 0;
  async function* read() {
    for await (const chunk of gunzip.iterator({ destroyOnReturn: false })) {
      bytes += chunk.length;
      if (bytes > MAX_BYTES + MAX_ENTRIES * FRAME_BYTES) throw new TooLarge("it holds over 2 GB");
      yield chunk;
    }
  }
  const [tally, seen] = [new Tally(), new Set<string>()];
  try {
    for await (const entry of entries(read(), { strict: true })) {
      const { path, type, size } = entry;
      const isKnown = seen.size === 0 ? path === MANIFEST : path === JOURNAL || path === PACK || OUTPUT.test(path);
      if (type !== "File" || !isKnown || seen.has(path)) throw new Error(`it has a stray entry, ${shownName(path)}`);
      seen.add(path);
      tally.add(path, size);
      yield entry;
    }
    // Gzip's checksum comes after the end of the archive.
    for await (const _ of read());
  } finally {
    gunzip.destroy();
  }
}
