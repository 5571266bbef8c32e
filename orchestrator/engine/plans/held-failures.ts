import type { AgentState } from "../../../state/state.ts";

/** How long a workflow's own timers and commands are waited for: in all, and each time once that is spent. */
const IDLE_WAIT_MS = { total: 10_000, least: 1000 };

const endSeq = ({ ended }: AgentState) => ended?.seq ?? 0;

/**
 * Finds out which old failures a workflow's later steps were built on. The order of events cannot show that, since those
 * steps may belong to another branch. So a failure is held back: if the workflow asks for every later step without it,
 * nothing was built on it. If the workflow gets stuck short of one, it is given a failure, the latest first.
 */
export class HeldFailures {
  /** Those that were followed by the very step that was missing. */
  readonly needed = new Set<AgentState>();
  /** The steps of earlier starts that the workflow has yet to ask for, oldest first. */
  readonly #unasked: Set<AgentState>;
  readonly #untilIdle: (limitMs: number) => Promise<void>;
  readonly #held = new Map<AgentState, PromiseWithResolvers<boolean>>();
  #given?: { failure: AgentState; missing: AgentState };
  #waitLeftMs = IDLE_WAIT_MS.total;
  #isWatching = false;
  #traffic = 0;

  /** `untilIdle` resolves when the workflow has nothing left to do but wait for steps, and rejects once it has ended. */
  constructor(earlierSteps: AgentState[], untilIdle: (limitMs: number) => Promise<void>) {
    this.#unasked = new Set(earlierSteps);
    this.#untilIdle = untilIdle;
  }

  /** The workflow has asked for a step or been given one, so it may not be idle. */
  noteTraffic(): void {
    this.#traffic++;
  }

  /** Resolves to whether the step is a failure that nothing was built on. Only one that `mayHold` can be. */
  async ask(step: AgentState, mayHold: boolean): Promise<boolean> {
    if (this.#given?.missing === step) this.needed.add(this.#given.failure);
    if (this.#unasked.delete(step) && mayHold) this.#held.set(step, Promise.withResolvers());
    const held = this.#held.get(step);
    if (this.#held.size > 0) {
      const newestUnasked = [...this.#unasked].at(-1)?.createdSeq ?? 0;
      for (const failure of this.#held.keys()) if (endSeq(failure) > newestUnasked) this.#release(failure, true);
      if (!this.#isWatching) this.#watch().catch(() => {}); // The workflow's end says why.
    }
    return held?.promise ?? false;
  }

  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#held.size > 0) {
      const [traffic, since] = [this.#traffic, performance.now()];
      await this.#untilIdle(Math.max(IDLE_WAIT_MS.least, this.#waitLeftMs));
      this.#waitLeftMs -= performance.now() - since;
      if (traffic !== this.#traffic) continue;
      const held = [...this.#held.keys()].sort((a, b) => endSeq(a) - endSeq(b));
      const missing = this.#unasked.values().find(({ createdSeq }) => held[0] && createdSeq > endSeq(held[0]));
      const failure = missing && held.findLast((step) => endSeq(step) < missing.createdSeq);
      if (!failure) continue;
      this.#given = { failure, missing };
      this.#release(failure, false);
    }
    this.#isWatching = false;
  }

  #release(step: AgentState, isUnneeded: boolean): void {
    this.#held.get(step)?.resolve(isUnneeded);
    this.#held.delete(step);
  }
}
