import { createHash } from "node:crypto";
import { closeSync, constants, mkdirSync, openSync, readFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import type { Collector } from "../system/collectors/collector.ts";
import { lockExclusively } from "../system/database.ts";

/** An event, and the latest time of any up to it, in epoch milliseconds. */
export interface Position {
  seq: number;
  time: number;
}

export const BEGINNING: Position = { seq: 0, time: 0 };

/** The events after `from` and up to `to`. */
export interface Gap {
  from: number;
  to: number;
}

/** A collector has had all up to a position, but for the spans that a wrong key or path kept out on the way. */
type Mark = Position & { gap?: Gap };

/** Each note overwrites all of the last, so that a kill leaves one or the other. */
const NOTE_LENGTH = 64;

/** A power cut can take a journal's last events, whose numbers then go to new ones. Their times tell them apart. */
export const isWithin = (position: Position, end: Position) => position.seq <= end.seq && position.time <= end.time;

/**
 * How far one collector has had a run's spans. It follows the collector's answer, and so may lag but is never ahead.
 * One that cannot be read or written only has spans sent again.
 */
export class Bookmark {
  readonly #folder: string;
  readonly #path: string;
  #release?: () => void;

  constructor(folder: string, destination: Collector | "console") {
    const address = destination === "console" ? destination : destination.url.origin + destination.url.pathname;
    this.#folder = folder;
    this.#path = join(folder, createHash("sha256").update(address).digest("hex").slice(0, 16));
  }

  /** False while another export holds it, as an earlier start does until its last spans are sent. */
  tryHold(): boolean {
    try {
      mkdirSync(this.#folder, { mode: 0o700 }); // Without its parents, which a prune may have removed.
    } catch {}
    try {
      this.#release ??= lockExclusively(`${this.#path}.lock`, 0);
      return this.#release !== undefined;
    } catch {
      return true;
    }
  }

  release(): void {
    this.#release?.();
    this.#release = undefined;
  }

  read(): Mark {
    try {
      const [seq, time, from = 0, to] = readFileSync(this.#path, "utf8").split(" ").map(Number);
      return seq && time ? { seq, time, gap: to ? { from, to } : undefined } : BEGINNING;
    } catch {
      return BEGINNING;
    }
  }

  write({ seq, time, gap }: Mark): void {
    let descriptor: number | undefined;
    try {
      descriptor = openSync(this.#path, constants.O_WRONLY | constants.O_CREAT, 0o600);
      writeSync(descriptor, `${seq} ${time} ${gap?.from ?? 0} ${gap?.to ?? 0}`.padEnd(NOTE_LENGTH), 0);
    } catch {}
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
