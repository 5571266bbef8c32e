/** The processes that a runtime is still ending, for which its `close` must wait. */
export class Endings {
  readonly #open = new Set<Promise<void>>();

  track(ending: Promise<void>): Promise<void> {
    this.#open.add(ending);
    return ending.finally(() => this.#open.delete(ending));
  }

  async over(): Promise<void> {
    await Promise.all(this.#open);
  }
}
