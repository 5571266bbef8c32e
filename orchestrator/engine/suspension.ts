import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Failure } from "../../protocol/failure.ts";
import type { Slots } from "./slots.ts";

const POLL_MS = 25;
/** How long running requests and calls may go on. Each of them has a time limit of its own as well. */
const GRACE_MS = { budget: Number.POSITIVE_INFINITY, outage: 2000, none: 0 };

/** Stops a whole run in two steps: first nothing new begins, then whatever is still running is interrupted. */
export class Suspension {
  /** Set from the first step on. */
  reason?: Failure;
  readonly #slots: Slots;
  readonly #stop = new AbortController();

  constructor(slots: Slots) {
    this.#slots = slots;
    setMaxListeners(0, this.#stop.signal);
  }

  /** Aborts at the second step. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  begin(reason: Failure, grace: keyof typeof GRACE_MS): void {
    if (this.signal.aborted || (this.reason && grace !== "none")) return;
    this.reason = reason;
    if (grace === "none") this.#stop.abort();
    else void this.#drain(GRACE_MS[grace]);
  }

  async #drain(graceMs: number): Promise<void> {
    const isBusy = () =>
      this.#slots.holders
        .values()
        .some(
          ({ attempt, modelRequest, calls, tools }) => attempt && (modelRequest || calls.size > 0 || tools.size > 0),
        );
    for (let waited = 0; waited < graceMs && !this.signal.aborted && isBusy(); waited += POLL_MS) await sleep(POLL_MS);
    this.#stop.abort();
  }
}
