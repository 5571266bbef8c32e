import { Failed } from "../../../../protocol/failure.ts";

const MAX_ITEMS = 100_000;

/** What a program has said and its adapter has yet to record. Recording waits for the journal; a program does not. */
export class Inbox<Item> {
  readonly #items: Item[] = [];
  #wake?: () => void;
  #end?: Error;

  constructor(closed: Promise<unknown>) {
    void closed.then(() => this.#close(new Error("closed")));
  }

  put(item: Item): void {
    if (this.#end) return;
    if (this.#items.push(item) > MAX_ITEMS)
      this.#close(new Failed({ cause: "crash", message: "The program said more than could be recorded" }));
    this.#wake?.();
  }

  /** Throws once the program has gone and all that it said has been taken. */
  async take(): Promise<Item> {
    for (;;) {
      const item = this.#items.shift();
      if (item !== undefined) return item;
      if (this.#end) throw this.#end;
      await new Promise<void>((resolve) => {
        this.#wake = resolve;
      });
    }
  }

  #close(reason: Error): void {
    this.#end ??= reason;
    this.#wake?.();
  }
}
