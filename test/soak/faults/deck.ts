import { hash } from "node:crypto";
import { FAULTS } from "./faults.ts";

/** One run's endless supply of faults, shuffled by its seed, and the record of those that landed. */
export class Deck {
  landed = [];
  #cards = [];
  #seed;
  #draws = 0;

  constructor(seed) {
    this.#seed = seed;
  }

  draw(fits) {
    if (!this.#cards.some(fits)) {
      const cards = Object.entries(FAULTS).flatMap(([kind, { share }]) => Array(share).fill(kind));
      const ranked = cards.map((kind) => ({ kind, rank: this.chance() })).sort((a, b) => a.rank - b.rank);
      this.#cards.push(...ranked.map(({ kind }) => kind));
    }
    return this.#cards.splice(this.#cards.findIndex(fits), 1)[0];
  }

  chance() {
    return hash("sha1", `${this.#seed} ${this.#draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  }

  pick(items) {
    return items[Math.floor(this.chance() * items.length)];
  }
}
