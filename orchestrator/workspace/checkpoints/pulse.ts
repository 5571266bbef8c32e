import { appendFileSync, statSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { tryTo } from "../try-to.ts";

const BEAT_MS = 100;
const LATE_BEAT_MS = 150;

/** A file that is touched while a recording is open. After a crash its time tells the calls' changes from later ones. */
export class Pulse {
  readonly #file: string;
  #timer?: NodeJS.Timeout;

  constructor(folder: string) {
    this.#file = join(folder, "pulse");
  }

  /** In epoch milliseconds: about when the supervisor died. */
  get stoppedAt(): number {
    return (statSync(this.#file, { throwIfNoEntry: false })?.mtimeMs ?? 0) + BEAT_MS + LATE_BEAT_MS;
  }

  keepUpWhile(isNeeded: () => boolean): void {
    if (this.#timer) return;
    const beat = () => tryTo(() => utimesSync(this.#file, new Date(), new Date()));
    tryTo(() => appendFileSync(this.#file, ""));
    beat();
    this.#timer = setInterval(() => (isNeeded() ? beat() : this.stop()), BEAT_MS).unref();
  }

  stop(): void {
    clearInterval(this.#timer);
    this.#timer = undefined;
  }
}
