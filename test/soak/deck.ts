import { hash } from "node:crypto";
import { fault, httpError } from "../support/model.ts";

const cut = (kind) => (reply) => [...reply, fault(kind)];
const refuse = (status, message, options) => () => httpError(status, message, options);

/**
 * `share` is in hundredths: a new process costs far more than a new request. `cause` is what Brood must report for
 * the fault to have landed. `spoil` turns a good reply into the faulty one. A fault with `at` is dealt only to a reply
 * that leads there. A run that is kept alive gets no Ctrl-C, which is final, and it alone gets an outage.
 */
export const FAULTS = {
  "worker killed": { share: 12, cause: "crash" },
  "worker frozen": { share: 4, cause: "frozen" },
  "supervisor killed": { share: 2, killsSupervisor: true },
  "supervisor and workers killed": { share: 2, killsSupervisor: true },
  "supervisor killed in a merge": { share: 3, killsSupervisor: true, at: "merge" },
  "Ctrl-C in a merge": { share: 1, killsSupervisor: true, at: "merge", signal: "SIGINT" },
  "supervisor killed as a worktree opens or closes": { share: 2, killsSupervisor: true, at: "git" },
  "Ctrl-C as a worktree opens or closes": { share: 1, killsSupervisor: true, at: "git", signal: "SIGINT" },
  "supervisor killed at an approval": { share: 1, killsSupervisor: true, at: "approval" },
  "stream reset": { share: 10, cause: "network", spoil: cut("reset") },
  "stream ended early": { share: 8, cause: "network", spoil: cut("end") },
  "error in a stream": { share: 8, cause: "server", spoil: cut("error") },
  "server silent": { share: 4, cause: "stall", spoil: () => fault("silent") },
  "stream stalled": { share: 6, cause: "stall", spoil: cut("stall") },
  "stream only pings": { share: 3, cause: "stall", spoil: cut("pings") },
  "status 429": {
    share: 13,
    cause: "rate_limit",
    spoil: refuse(429, "Slow down", { headers: { "retry-after-ms": 20 } }),
  },
  "status 503": { share: 8, cause: "server", spoil: refuse(503, "Try later") },
  outage: { share: 2, cause: "quota", spoil: refuse(402, "The credit is spent") },
  "context overflow": { share: 12, cause: "overflow", spoil: refuse(400, "The maximum context length is exceeded") },
};

/** An endless supply of faults, shuffled a hundred at a time by its seed, and the record of those that landed. */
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
      const hundred = Object.entries(FAULTS).flatMap(([kind, { share }]) => Array(share).fill(kind));
      const ranked = hundred.map((kind) => ({ kind, rank: this.chance() })).sort((a, b) => a.rank - b.rank);
      this.#cards.push(...ranked.map(({ kind }) => kind));
    }
    return this.#cards.splice(this.#cards.findIndex(fits), 1)[0];
  }

  chance() {
    return hash("sha1", `${this.#seed} ${this.#draws++}`, "buffer").readUInt32BE() / 2 ** 32;
  }
}
