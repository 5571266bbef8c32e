import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../../protocol/events.ts";
import { isOwedResume, resumeDueAt } from "../../state/keep-alive.ts";
import type { RunState } from "../../state/state.ts";
import { messageOf, StoreError } from "../../system/errors.ts";
import type { RunWriter, Upstream } from "../store/run-writer.ts";
import { type Append, appendEvents } from "./append.ts";
import { type Database, DatabaseAway } from "./database.ts";
import { RunFiles } from "./files/run-files.ts";
import { holderOf, IN_A_LEASE, readersOf } from "./run-row.ts";

const RENEWALS_IN_A_LEASE = 5;
const RETRY_MS = 200;

export interface Claim {
  key: string;
  epoch: number;
  leaseMs: number;
}

/** One epoch of a run: the right to append to it, until another takes it or the database is silent for a lease. */
export class Hold implements Upstream {
  readonly claim: Claim;
  /** Called after each renewal of the lease, which a notice also brings about. */
  readonly onRenewal = new Set<() => void>();
  readonly #database: Database;
  readonly #files: RunFiles;
  readonly #lost = new AbortController();
  readonly #stops: (() => void)[];
  #expiry?: NodeJS.Timeout;
  #lastFailure?: string;
  #isReleased = false;
  #hasStopped = false;

  constructor(database: Database, claim: Claim) {
    this.#database = database;
    this.claim = claim;
    this.#files = new RunFiles(database, claim.key, claim.epoch);
    this.#extend(performance.now());
    const renewals = setInterval(() => this.#renew(), claim.leaseMs / RENEWALS_IN_A_LEASE).unref();
    this.#stops = [
      () => clearInterval(renewals),
      () => clearTimeout(this.#expiry),
      database.listener.listen(holderOf(claim.key), () => this.#renew()),
    ];
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  async append(events: Event[], writer: RunWriter): Promise<void> {
    this.#hasStopped ||= events.some(({ type }) => type === "run.ended" || type === "resume.cancelled");
    // The state may be ahead of these events, and must not speak for them.
    const isCurrent = events.at(-1)?.seq === writer.state.seq;
    const append: Append = { events, due: this.#hasStopped && isCurrent ? dueOf(writer.state) : undefined };
    if (isCurrent) this.#hasStopped = false;
    await this.persist(() => this.#files.save(events, writer));
    if (!(await this.persist(() => appendEvents(this.#database, this.claim, append)))) throw this.#fence();
    // Inside the append's transaction, a notice would make all the pool's commits wait for each other.
    void this.#database.notify(readersOf(this.claim.key));
  }

  /** Tries again while the database is away, for as long as the lease lasts. */
  async persist<Result>(work: () => Promise<Result>): Promise<Result> {
    for (; ; await sleep(RETRY_MS)) {
      this.lost.throwIfAborted();
      const gaveUp = Promise.withResolvers<never>();
      const giveUp = () => gaveUp.reject(this.lost.reason);
      this.lost.addEventListener("abort", giveUp);
      try {
        return await Promise.race([work(), gaveUp.promise]);
      } catch (error) {
        if (!(error instanceof DatabaseAway)) throw this.#lose(messageOf(error).replace(/\.$/, ""));
        this.#lastFailure = error.message;
      } finally {
        this.lost.removeEventListener("abort", giveUp);
      }
    }
  }

  /** Never rejects: the lease would run out by itself. A life that has not crashed gets its try back. */
  async release(writer?: RunWriter): Promise<void> {
    if (this.#isReleased) return;
    const hasCrashed = writer && !writer.isEmpty && writer.state.ended?.cause === "crash";
    const { key, epoch } = this.claim;
    const statement = `UPDATE brood.runs SET held_until = NULL, tries = greatest(tries - CASE WHEN $3 OR machine IS NULL THEN 0 ELSE 1 END, 0)
      WHERE key = $1 AND epoch = $2 AND held_until IS NOT NULL`;
    await this.persist(() => this.#database.query(statement, [key, epoch, Boolean(hasCrashed)])).catch(() => {});
    this.#stop();
    if (!this.lost.aborted) await this.#database.notify(readersOf(key));
  }

  async #renew(): Promise<void> {
    const { key, epoch, leaseMs } = this.claim;
    const askedAt = performance.now();
    try {
      const [row] = await this.#database.query<{ isHeld: boolean }>(
        `UPDATE brood.runs SET held_until = CASE WHEN held_until IS NOT NULL THEN ${IN_A_LEASE} END
          WHERE key = $1 AND epoch = $2 RETURNING held_until IS NOT NULL AS "isHeld"`,
        [key, epoch],
        leaseMs / 2,
      );
      if (this.#isReleased || row?.isHeld === false) return;
      if (!row) return void this.#fence();
      this.#extend(askedAt);
      for (const listener of this.onRenewal) listener();
    } catch (error) {
      this.#lastFailure = messageOf(error);
    }
  }

  /** From when the database was asked, so that the lease ends here no later than there. */
  #extend(askedAt: number): void {
    clearTimeout(this.#expiry);
    this.#lastFailure = undefined;
    const expire = () => this.#lose(`The run's lease has run out. ${this.#lastFailure ?? ""}`.replace(/\.? ?$/, ""));
    this.#expiry = setTimeout(expire, askedAt + this.claim.leaseMs - performance.now()).unref();
  }

  #fence(): unknown {
    return this.#lose("Another process has taken the run over");
  }

  #lose(reason: string): unknown {
    this.#stop();
    this.#lost.abort(new StoreError(reason));
    return this.lost.reason;
  }

  #stop(): void {
    this.#isReleased = true;
    for (const stop of this.#stops) stop();
  }
}

function dueOf(run: RunState): Append["due"] {
  return isOwedResume(run) ? { inMs: Math.max(0, (resumeDueAt(run) ?? 0) - Date.now()) } : "never";
}
