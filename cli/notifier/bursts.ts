import type { Occasion } from "../../state/occasions.ts";

const MAX_SINGLE = 25;
const WINDOW_MS = 10 * 60_000;
const GATHER_MS = 60_000;

/** Occasions of one kind that go out as one notice. */
export type Group = [Occasion, ...Occasion[]];

/** A batch can have a thousand agents ask, or get stuck, at once. After the first few, one notice a minute tells of the rest. */
export class Bursts {
  #singles: number[] = [];
  #held: Occasion[] = [];
  #heldSince = 0;

  /** What is to go out now, of these and of those held back. With `isLast`, all is. */
  group(occasions: Occasion[], now: number, isLast: boolean): Group[] {
    this.#singles = this.#singles.filter((at) => now - at < WINDOW_MS);
    const groups: Group[] = [];
    const release = () =>
      groups.push(...(Map.groupBy(this.#held.splice(0), ({ event }) => event).values() as Iterable<Group>));
    for (const occasion of occasions) {
      if ("end" in occasion) {
        release();
        groups.push([occasion]);
      } else if (this.#singles.length < MAX_SINGLE) {
        this.#singles.push(now);
        groups.push([occasion]);
      } else if (this.#held.push(occasion) === 1) this.#heldSince = now;
    }
    if (isLast || now - this.#heldSince >= GATHER_MS) release();
    return groups;
  }
}
