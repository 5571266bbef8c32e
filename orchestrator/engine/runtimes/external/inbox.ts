import { Failed } from "../../../../protocol/failure.ts";

const MAX_ITEMS = 100_000;

/** What a program has said and its adapter has yet to record. Recording waits for the journal; a program does not. */
export class Inbox<Item> {
  /** When the item that was last taken had come, in epoch milliseconds. */
  receivedAt = 0;
  readonly #items: { item: Item; at: number }[] = [];
  #wake?: () => void;
  #end?: Error;

  constructor(closed: Promise<unknown>) {
    void closed.then(() => this.#close(new Error("closed")));
  }

  put(item: Item): void {
    if (this.#end) return;
    if (this.#items.push({ item, at: Date.now() }) > MAX_ITEMS)
      this.#close(new Failed({ cause: "crash", message: "The program said more than could be recorded" }));
    this.#wake?.();
  }

  /** Throws once the program has gone and all that it said has been taken. */
  async take(): Promise<Item> {
    for (;;) {
      const next = this.#items.shift();
      if (next) {
        this.receivedAt = next.at;
        return next.item;
      }
      if (this.#end) throw this.#end;
      await this.#change();
    }
  }

  /** Waits until it is known whether the next item comes by `time`, in epoch milliseconds. */
  async hasItemBy(time: number): Promise<boolean> {
    if (this.#items.length === 0 && !this.#end) {
      const timer = setTimeout(() => this.#wake?.(), Math.max(0, time - Date.now()));
      await this.#change();
      clearTimeout(timer);
    }
    return (this.#items[0]?.at ?? Infinity) <= time;
  }

  #change(): Promise<void> {
    return new Promise((resolve) => {
      this.#wake = resolve;
    });
  }

  #close(reason: Error): void {
    this.#end ??= reason;
    this.#wake?.();
  }
}
