/** Lets one holder at a time through for each key, in the order in which they came. */
export class KeyedMutex {
  readonly #last = new Map<string, Promise<void>>();

  /** `release` may be called at any time, also before `acquired` has resolved. */
  acquire(key: string): { acquired: Promise<void>; release(): void } {
    const acquired = this.#last.get(key) ?? Promise.resolve();
    const released = Promise.withResolvers<void>();
    const through = Promise.all([acquired, released.promise]).then(() => {
      if (this.#last.get(key) === through) this.#last.delete(key);
    });
    this.#last.set(key, through);
    return { acquired, release: released.resolve };
  }

  /** Resolves when nobody holds a key or waits for one. */
  async idle(): Promise<void> {
    while (this.#last.size > 0) await Promise.all(this.#last.values());
  }

  async runExclusive<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const { acquired, release } = this.acquire(key);
    await acquired;
    return work().finally(release);
  }
}
