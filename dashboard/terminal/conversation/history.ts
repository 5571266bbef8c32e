const MAX_ENTRIES = 200;

/** What was sent, to go through with the arrow keys. As in a shell, a draft or an edit waits where it was left. */
export class History {
  readonly entries: string[] = [];
  #walk?: { texts: string[]; at: number };

  add(text: string): void {
    this.#walk = undefined;
    if (text.trim() && text !== this.entries.at(-1) && this.entries.push(text) > MAX_ENTRIES) this.entries.shift();
  }

  /** For a text that has left the prompt. One that was being typed before a recall stays within reach. */
  close(text: string): void {
    const { texts = [], at = -1 } = this.#walk ?? {};
    if (at !== texts.length - 1) this.add(texts.at(-1) ?? "");
    this.add(text);
  }

  /** The text that takes the place of `present`, or nothing at either end. */
  step(present: string, way: number): string | undefined {
    const walk = this.#walk ?? { texts: [...this.entries, present], at: this.entries.length };
    const text = walk.texts[walk.at + way];
    if (text === undefined) return undefined;
    walk.texts[walk.at] = present;
    walk.at += way;
    this.#walk = walk;
    return text;
  }
}
