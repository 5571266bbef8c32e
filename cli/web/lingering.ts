/** What nobody uses is kept for this long, which spares a reload the work of opening it. */
const LINGER_MS = 60_000;
const MAX_UNUSED = 4;

interface Held<Value> {
  opening: Promise<Value>;
  closing: AbortController;
  users: number;
  timer?: NodeJS.Timeout;
}

/** Opens each thing once, however many pages use it, and closes it a while after the last has left. */
export class Lingering<Value> {
  readonly #open: (key: string, closed: AbortSignal) => Promise<Value>;
  /** In the order of their last use. */
  readonly #held = new Map<string, Held<Value>>();

  constructor(open: (key: string, closed: AbortSignal) => Promise<Value>) {
    this.#open = open;
  }

  async *follow<Item>(key: string, follow: (value: Value) => AsyncIterable<Item>): AsyncGenerator<Item> {
    const held = this.#hold(key);
    let isSound = true;
    try {
      yield* follow(await held.opening);
    } catch (error) {
      isSound = false;
      throw error;
    } finally {
      this.#release(key, held, isSound);
    }
  }

  async use<Result>(key: string, work: (value: Value) => Promise<Result>): Promise<Result> {
    const held = this.#hold(key);
    const value = await held.opening.catch((error) => {
      this.#release(key, held, false);
      throw error;
    });
    return work(value).finally(() => this.#release(key, held, true));
  }

  #hold(key: string): Held<Value> {
    const closing = new AbortController();
    const held = this.#held.get(key) ?? { opening: this.#open(key, closing.signal), closing, users: 0 };
    this.#held.delete(key);
    this.#held.set(key, held);
    held.users++;
    clearTimeout(held.timer);
    return held;
  }

  /** What has thrown is opened anew for the next user. */
  #release(key: string, held: Held<Value>, isSound: boolean): void {
    if (--held.users > 0) return;
    if (!isSound) return void this.#close(key);
    held.timer = setTimeout(() => this.#close(key), LINGER_MS).unref();
    const unused = [...this.#held].filter(([, { users }]) => users === 0);
    for (const [oldest] of unused.slice(0, -MAX_UNUSED)) this.#close(oldest);
  }

  #close(key: string): void {
    const held = this.#held.get(key);
    clearTimeout(held?.timer);
    held?.closing.abort();
    this.#held.delete(key);
  }
}
