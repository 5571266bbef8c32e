import { UsageError } from "../../system/errors.ts";
import type { Interruption, SupervisedRun } from "./run-view.ts";

/** The runs that one process supervises. */
export class Supervisors {
  readonly #live = new Map<string, SupervisedRun>();
  /** One for each start, from before it is checked until its spans have been sent. */
  readonly #unfinished = new Set<Promise<void>>();
  #shutdown?: Interruption;

  get size(): number {
    return this.#unfinished.size;
  }

  get(id: string): SupervisedRun | undefined {
    return this.#live.get(id);
  }

  add(start: () => Promise<SupervisedRun>): Promise<SupervisedRun> {
    if (this.#shutdown) return Promise.reject(new UsageError("Brood is shutting down."));
    const started = start();
    const finished = started
      .then((run) => this.#keep(run))
      .catch(() => {}) // The caller hears why it did not start.
      .finally(() => this.#unfinished.delete(finished));
    this.#unfinished.add(finished);
    return started;
  }

  /** Suspends them all, and takes no more. Resolves when their spans have been sent. */
  async shutDown(why: Interruption): Promise<void> {
    this.#shutdown = why;
    for (const run of this.#live.values()) run.suspend(why);
    await Promise.all(this.#unfinished);
  }

  async #keep(run: SupervisedRun): Promise<void> {
    this.#live.set(run.id, run);
    if (this.#shutdown) run.suspend(this.#shutdown);
    const forget = () => this.#live.delete(run.id);
    await run.outcome.then(forget, forget);
    await run.exported;
  }
}
