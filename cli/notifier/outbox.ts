import { setTimeout as sleep } from "node:timers/promises";
import type { Notice } from "../../protocol/notice.ts";
import type { Refusal } from "./send.ts";

const POLL_MS = 100;

const LIMITS = {
  /** For one try. */
  tryMs: 15_000,
  /** A try that takes longer, such as a dialog that waits for a click, no longer holds up the next notice. */
  turnMs: 1500,
  /** The last is repeated for as long as the notice matters. */
  retriesMs: [500, 2000, 10_000, 30_000],
  /** Of a `Retry-After`. */
  maxAskedMs: 15 * 60_000,
  /** Once the run is over, where nobody waits. */
  lingerMs: 5 * 60_000,
  /** Once the run is over: for all that is left, and how many tries a notice then gets in all. */
  closingMs: 8000,
  closingTries: 3,
};

interface Item {
  /** Put into words only when it is sent, since a question may have been answered meanwhile. */
  notice(): Notice;
  /** Whether it is still news, as a question is while it is open. */
  matters(): boolean;
  /** After a try that failed and is not the last. `isLasting` once it has had all the waits. */
  retry(refusal: Refusal, isLasting: boolean): void;
  settle(refusal?: Refusal): void;
}

type Waiting = Item & { tries: number; dueAt: number; refusal?: Refusal };
type Send = (notice: Notice, signal: AbortSignal) => Promise<Refusal | undefined>;

/** The notices for one recipient. They go out one by one and in order, unless one is slow or has to be tried again. */
export class Outbox {
  readonly #send: Send;
  readonly #limits: typeof LIMITS;
  readonly #waiting: Waiting[] = [];
  readonly #trying = new Set<Promise<unknown>>();
  readonly #timeUp = new AbortController();
  readonly #emptied: Promise<void>;
  #wake = () => {};
  #isLingering = false;
  #isClosing = false;
  #isSlow = false;
  /** Until when the recipient has asked to be left alone, and its words. */
  #asked?: { until: number; refusal: Refusal };
  #endsAt = Number.POSITIVE_INFINITY;

  constructor(send: Send, limits = LIMITS) {
    this.#send = send;
    this.#limits = limits;
    this.#emptied = this.#work();
  }

  add(item: Item): void {
    this.#waiting.push({ ...item, tries: 0, dueAt: 0 });
    this.#wake();
  }

  /** Goes on as before, until nothing is left, the time for that is up, or `mustLeave`. */
  async linger(mustLeave: () => boolean): Promise<void> {
    const { lingerMs, closingMs } = this.#limits;
    const until = performance.now() + lingerMs - closingMs;
    for (const item of this.#waiting) item.dueAt = 0;
    this.#isLingering = true;
    this.#wake();
    const hasWork = () => this.#waiting.length + this.#trying.size > 0 && (this.#asked?.until ?? 0) < until + closingMs;
    while (hasWork() && performance.now() < until && !mustLeave()) await sleep(POLL_MS);
  }

  /** Resolves when each notice has been settled, one way or the other. */
  async close(): Promise<void> {
    this.#isClosing = true;
    this.#endsAt = performance.now() + this.#limits.closingMs;
    for (const item of this.#waiting) item.dueAt = 0;
    const timer = setTimeout(() => {
      this.#timeUp.abort();
      this.#wake();
    }, this.#limits.closingMs);
    this.#wake();
    await this.#emptied;
    clearTimeout(timer);
  }

  async #work(): Promise<void> {
    while (!this.#timeUp.signal.aborted && (!this.#isClosing || this.#waiting.length + this.#trying.size > 0)) {
      if ((this.#asked?.until ?? 0) > this.#endsAt) break;
      const item = this.#takeNext();
      if (!item) await this.#rest();
      else {
        const tried = this.#try(item).finally(() => {
          this.#trying.delete(tried);
          this.#wake();
        });
        this.#trying.add(tried);
        this.#isSlow = (await Promise.race([tried, sleep(this.#limits.turnMs, true, { ref: false })])) === true;
      }
    }
    await Promise.all(this.#trying);
    for (const { settle, refusal } of this.#waiting.splice(0))
      settle(refusal ?? this.#asked?.refusal ?? { why: "was too slow to get to it." });
  }

  /** Where time will not do for all, the last comes first: it says how the run ended. */
  #takeNext(): Waiting | undefined {
    const due = this.#waiting.filter((item) => this.#dueAt(item) <= performance.now());
    const untried = due.filter(({ tries }) => tries === 0);
    const item = untried.at((this.#isClosing || this.#isLingering) && this.#isSlow ? -1 : 0) ?? due[0];
    return item && this.#waiting.splice(this.#waiting.indexOf(item), 1)[0];
  }

  #dueAt({ dueAt }: Waiting): number {
    return Math.max(dueAt, this.#asked?.until ?? 0);
  }

  async #rest(): Promise<void> {
    const next = this.#waiting.reduce(
      (soonest, item) => Math.min(soonest, this.#dueAt(item)),
      Number.POSITIVE_INFINITY,
    );
    const timer = Number.isFinite(next) ? setTimeout(() => this.#wake(), next - performance.now()) : undefined;
    await new Promise<void>((resolve) => {
      this.#wake = resolve;
    });
    clearTimeout(timer);
  }

  async #try(item: Waiting): Promise<void> {
    const { tryMs, retriesMs, closingTries, maxAskedMs } = this.#limits;
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(), tryMs);
    const refusal = await this.#send(item.notice(), AbortSignal.any([limit.signal, this.#timeUp.signal]));
    clearTimeout(timer);
    const tries = item.tries + 1;
    if (!refusal || refusal.isFinal) return item.settle(refusal);
    if (refusal.waitMs) this.#asked = { until: performance.now() + Math.min(refusal.waitMs, maxAskedMs), refusal };
    const isLasting = tries > retriesMs.length;
    if (this.#isClosing ? tries >= closingTries : isLasting && !item.matters()) return item.settle(refusal);
    item.retry(refusal, isLasting);
    const delayMs = retriesMs.at(isLasting ? -1 : item.tries) ?? 0;
    this.#waiting.push({ ...item, tries, refusal, dueAt: performance.now() + delayMs });
  }
}
