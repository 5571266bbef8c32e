/** A text repeats when its end, at least this long, is one passage over and over. */
const TAIL = 16_000;
const MAX_PASSAGE_CHARACTERS = 4000;

export function isRepeating(text: string): boolean {
  if (text.length < TAIL) return false;
  const tail = text.slice(-TAIL);
  return tail.includes(tail.slice(0, TAIL - MAX_PASSAGE_CHARACTERS), 1);
}

const LOOK_EVERY_MS = 1000;
/** Looks in a row. A file that a call writes may well repeat itself for a while, and prose does not. */
const LOOKS = { prose: 4, call: 30 };

/** Tells a stream that will repeat itself for ever from one that passes through a regular stretch. */
export class RepetitionWatch {
  #lookedAt = performance.now();
  #looks = 0;

  isEndless(text: string, kind: keyof typeof LOOKS): boolean {
    if (text.length < TAIL || performance.now() - this.#lookedAt < LOOK_EVERY_MS) return false;
    this.#lookedAt = performance.now();
    this.#looks = isRepeating(text) ? this.#looks + 1 : 0;
    return this.#looks >= LOOKS[kind];
  }
}
