/** Lets one holder at a time through for each key, in the order in which they came. */
export class Turnstile {
  readonly #last = new Map<string, Promise<void>>();

  /** `leave` may be called at any time, also before `entered` has resolved. */
  join(key: string): { entered: Promise<void>; leave(): void } {
    const entered = this.#last.get(key) ?? Promise.resolve();
    const left = Promise.withResolvers<void>();
    const through = Promise.all([entered, left.promise]).then(() => {
      if (this.#last.get(key) === through) this.#last.delete(key);
    });
    this.#last.set(key, through);
    return { entered, leave: left.resolve };
  }

  /** Resolves when nobody holds a key or waits for one. */
  async idle(): Promise<void> {
    while (this.#last.size > 0) await Promise.all(this.#last.values());
  }

  async pass<Result>(key: string, work: () => Promise<Result>): Promise<Result> {
    const { entered, leave } = this.join(key);
    await entered;
    return work().finally(leave);
  }
}
