import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";

/** The end of an export, which is not known until the work that it is about has ended. */
export class Deadline {
  readonly #near = new AbortController();
  readonly #over = new AbortController();
  /** Aborts when the last of the time begins. */
  readonly near: AbortSignal = this.#near.signal;
  readonly over: AbortSignal = this.#over.signal;
  #at = Number.POSITIVE_INFINITY;
  #timer?: NodeJS.Timeout;

  constructor() {
    setMaxListeners(0, this.near, this.over); // One for each destination.
  }

  get leftMs(): number {
    return this.#at - performance.now();
  }

  setIn(ms: number): void {
    if (this.near.aborted) return;
    this.#at = performance.now() + ms;
    this.#timer = setTimeout(() => this.end(), ms);
    this.#near.abort();
  }

  end(): void {
    clearTimeout(this.#timer);
    this.#at = 0;
    this.#near.abort();
    this.#over.abort();
  }
}

/** Resolves after `ms`, or as soon as `signal` has aborted. */
export const pause = (ms: number, signal: AbortSignal) => sleep(ms, undefined, { signal }).catch(() => {});
