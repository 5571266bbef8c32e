import { setImmediate as letOthersRun } from "node:timers/promises";

const LINGER_MS = 10;

/** Keeps events that nobody waits for back from an upstream for a moment, so that later ones can share their commit. */
export class Linger {
  #end?: () => void;
  #over?: Promise<unknown>;

  /** Begins a wait, or joins the one that has begun. */
  begin(): Promise<unknown> | undefined {
    if (this.#end) return this.#over;
    const timer = setTimeout(() => this.end(), LINGER_MS);
    const { promise, resolve } = Promise.withResolvers<void>();
    this.#end = resolve;
    this.#over = promise.then(() => letOthersRun(clearTimeout(timer)));
    return this.#over;
  }

  /** The wait still lasts to the end of this turn of the event loop, so that this turn's events come along. */
  end(): void {
    this.#end?.();
    this.#end = undefined;
  }
}
