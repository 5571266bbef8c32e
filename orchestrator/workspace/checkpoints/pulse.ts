import { appendFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { tryTo } from "../try-to.ts";

const BEAT_MS = 100;
const LATE_BEAT_MS = 150;
/** The most that is allowed for a watchdog, or a worker on a busy machine, to end a dead supervisor's commands. */
const LINGER_MS = 30_000;

/** In epoch milliseconds. */
export interface Crash {
  /** The last moment at which the open calls are known to have been running. */
  aliveUntil: number;
  /** Their commands may have gone on until this. */
  lingeredUntil: number;
}

/** Touched by the worker or the watchdog that has ended a dead supervisor's commands. */
export const endNoteIn = (folder: string) => join(folder, "commands-ended");

export const touch = (file: string) => tryTo(() => utimesSync(file, new Date(), new Date()));

const touchedAt = (file: string) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;

/** A file that is touched while a recording is open. After a crash its time tells the calls' changes from later ones. */
export class Pulse {
  readonly #file: string;
  readonly #endNote: string;
  #timer?: NodeJS.Timeout;

  constructor(folder: string) {
    this.#file = join(folder, "pulse");
    this.#endNote = endNoteIn(folder);
  }

  get lastCrash(): Crash {
    const aliveUntil = touchedAt(this.#file) + BEAT_MS + LATE_BEAT_MS;
    return { aliveUntil, lingeredUntil: Math.min(touchedAt(this.#endNote), aliveUntil + LINGER_MS) };
  }

  keepUpWhile(isNeeded: () => boolean): void {
    if (this.#timer) return;
    const beat = () => touch(this.#file);
    for (const file of [this.#file, this.#endNote]) tryTo(() => appendFileSync(file, ""));
    beat();
    this.#timer = setInterval(() => (isNeeded() ? beat() : this.stop()), BEAT_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
