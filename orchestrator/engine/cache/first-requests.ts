import { steadyNow } from "../../../system/clock.ts";

/** The longest that agents wait for the first of them to be answered. */
const MAX_HOLD_MS = 10_000;
const MAX_PREFIXES = 1000;

interface Prefix {
  warmUntil: number;
  /** While the request that writes it has had no answer. */
  writing?: Promise<void>;
}

/** A cache can be read only once the response that writes it has begun. So of agents with one prefix, one goes first. */
export class FirstRequests {
  /** In the order of their last use. */
  readonly #prefixes = new Map<string, Prefix>();
  /** By the span of a request that others may wait for. */
  readonly #releases = new Map<string, () => void>();

  writing(key: string): Promise<void> | undefined {
    return this.#prefixes.get(key)?.writing;
  }

  open(key: string, span: string, ttlMs: number): void {
    const [now, known] = [steadyNow(), this.#prefixes.get(key)];
    const prefix: Prefix = { warmUntil: now + ttlMs };
    this.#prefixes.delete(key);
    this.#prefixes.set(key, prefix);
    const [oldest = key] = this.#prefixes.keys();
    if (this.#prefixes.size > MAX_PREFIXES) this.#prefixes.delete(oldest);
    if (known && known.warmUntil > now) return;
    prefix.writing = new Promise((resolve) => {
      const timer = setTimeout(() => this.release(span), Math.min(MAX_HOLD_MS, ttlMs / 2));
      this.#releases.set(span, () => {
        prefix.writing = undefined;
        resolve(clearTimeout(timer));
      });
    });
  }

  /** The response to this request has begun, or there will be none. */
  release(span: string): void {
    this.#releases.get(span)?.();
    this.#releases.delete(span);
  }
}
