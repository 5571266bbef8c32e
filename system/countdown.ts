const MAX_SLICE_MS = 1000;

/**
 * A timeout that counts only time in which this process ran. It counts in short slices, each for no more than its
 * intended length, so a machine that slept, or a job that was stopped, loses one slice and not the night.
 */
export class Countdown {
  /** Time counted since the start or the last `reset`. */
  elapsedMs = 0;
  readonly #limitMs: number;
  readonly #onExpiry: () => void;
  readonly #counts: () => boolean;
  #sliceStart = 0;
  #timer?: NodeJS.Timeout;

  /** A null limit never expires. A slice is skipped when `counts` is false at its end. */
  constructor(limitMs: number | null, onExpiry: () => void, counts = () => true) {
    this.#limitMs = limitMs ?? Number.POSITIVE_INFINITY;
    this.#onExpiry = onExpiry;
    this.#counts = counts;
    if (limitMs !== null) this.#startSlice();
  }

  /** Cheap enough to call for every chunk of a stream: it touches no timer. */
  reset(): void {
    this.elapsedMs = 0;
    this.#sliceStart = performance.now();
  }

  stop(): void {
    clearTimeout(this.#timer);
  }

  #startSlice(): void {
    const slice = Math.max(1, Math.min(this.#limitMs - this.elapsedMs, this.#limitMs / 8, MAX_SLICE_MS));
    this.#sliceStart = performance.now();
    this.#timer = setTimeout(() => {
      if (this.#counts()) this.elapsedMs += Math.min(performance.now() - this.#sliceStart, slice * 1.5);
      if (this.elapsedMs >= this.#limitMs) this.#onExpiry();
      else this.#startSlice();
    }, slice);
  }
}
