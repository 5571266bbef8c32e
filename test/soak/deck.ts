import { hash } from "node:crypto";
import { fault, httpError } from "../support/model.ts";

const cut = (kind) => (reply) => [...reply, fault(kind)];
const refuse = (status, message, options) => () => httpError(status, message, options);

/**
 * `share` is in hundredths: a new process costs far more than a new request. `cause` is what Brood must report for
 * the fault to have landed. `spoil` turns a good reply into the faulty one.
 */
export const FAULTS = {
  "worker killed": { share: 12, cause: "crash" },
  "worker frozen": { share: 4, cause: "frozen" },
  "supervisor killed": { share: 2, killsSupervisor: true },
  "supervisor and workers killed": { share: 2, killsSupervisor: true },
  "stream reset": { share: 12, cause: "network", spoil: cut("reset") },
  "stream ended early": { share: 8, cause: "network", spoil: cut("end") },
  "error in a stream": { share: 8, cause: "server", spoil: cut("error") },
  "server silent": { share: 4, cause: "stall", spoil: () => fault("silent") },
  "stream stalled": { share: 6, cause: "stall", spoil: cut("stall") },
  "stream only pings": { share: 3, cause: "stall", spoil: cut("pings") },
  "status 429": {
    share: 17,
    cause: "rate_limit",
    spoil: refuse(429, "Slow down", { headers: { "retry-after-ms": 20 } }),
  },
  "status 503": { share: 8, cause: "server", spoil: refuse(503, "Try later") },
  "context overflow": { share: 14, cause: "overflow", spoil: refuse(400, "The maximum context length is exceeded") },
};

/** The faults of one soak, shuffled by its seed. One that misses is dealt again. */
export class Deck {
  landed = [];
  #cards;
  #seed;
  #draws = 0;

  constructor(count, seed) {
    this.#seed = seed;
    const hundred = () =>
      this.#shuffled(Object.entries(FAULTS).flatMap(([kind, { share }]) => Array(share).fill(kind)));
    this.#cards = Array.from({ length: Math.ceil(count / 100) }, hundred)
      .flat()
      .slice(0, count);
  }

  /** A hand for one run. What has not landed when it is handed back returns to the deck. */
  deal(count) {
    const cards = this.#cards.splice(0, count);
    const inPlay = [];
    return {
      chance: () => this.#chance(),
      isEmpty: () => cards.length === 0,
      draw(fits) {
        const index = cards.findIndex(fits);
        if (index === -1) return undefined;
        inPlay.push(...cards.splice(index, 1));
        return inPlay.at(-1);
      },
      land: (kind) => this.landed.push(...inPlay.splice(inPlay.indexOf(kind), 1)),
      handBack: () => this.#cards.push(...cards, ...inPlay),
    };
  }

  #chance() {
    return hash("sha1", `${this.#seed} ${this.#draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  }

  #shuffled(items) {
    const ranked = items.map((item) => ({ item, rank: this.#chance() }));
    return ranked.sort((a, b) => a.rank - b.rank).map(({ item }) => item);
  }
}
