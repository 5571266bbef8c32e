import { setTimeout as sleep } from "node:timers/promises";
import type { Event } from "../../protocol/events.ts";
import { nextResumeOf } from "../../state/keep-alive.ts";
import type { RunState } from "../../state/state.ts";
import { steadyNow } from "../../system/clock.ts";
import { messageOf, StoreError } from "../../system/errors.ts";
import type { RunWriter, Upstream } from "../store/run-writer.ts";
import { type Append, appendEvents, type Epoch } from "./append.ts";
import { BatchLink } from "./batch/link.ts";
import { type Database, DatabaseAway } from "./database.ts";
import { RunFiles } from "./files/run-files.ts";
import { holderOf, IN_A_LEASE, idOf, readersOf } from "./run-row.ts";

const RENEWALS_IN_A_LEASE = 5;
const RETRY_MS = 200;
/** The appends of this long share one notice, which costs a commit, and each reader two statements. */
const NOTICE_MS = 250;

export interface Claim extends Epoch {
  /** Of a machine's: when Temporal gave it the run. */
  scheduledAt?: number;
}

/** The steady clock stands still while a computer sleeps, and the other one can be set back. */
const readClocks = () => ({ steady: performance.now(), wall: Date.now() });

/** One epoch of a run: the right to append to it, until another takes it or the database is silent for a lease. */
export class Hold implements Upstream {
  readonly claim: Claim;
  /** Called after each renewal of the lease, which a notice also brings about. */
  readonly onRenewal = new Set<() => void>();
  /** Whether Temporal has since given the run to another machine, which waits a moment for it. */
  isWanted = false;
  /** Only a slice's has one. */
  readonly batch?: BatchLink;
  readonly #database: Database;
  readonly #files: RunFiles;
  readonly #lost = new AbortController();
  readonly #stops: (() => void)[];
  /** When the database was asked, so that the lease ends here no later than there. */
  #renewedAt = readClocks();
  #expiry?: NodeJS.Timeout;
  #notice?: NodeJS.Timeout;
  #lastFailure?: string;
  #isReleased = false;
  #hasStopped = false;
  #isDueStale = false;

  constructor(database: Database, claim: Claim) {
    this.#database = database;
    this.claim = claim;
    this.batch = claim.key === idOf(claim.key) ? undefined : new BatchLink(database, claim);
    this.#files = new RunFiles(database, claim.key, claim.epoch);
    this.#watchLease();
    const renewals = setInterval(() => this.#renew(), claim.leaseMs / RENEWALS_IN_A_LEASE).unref();
    this.#stops = [
      () => clearInterval(renewals),
      () => clearTimeout(this.#expiry),
      () => clearTimeout(this.#notice),
      database.listener.listen(holderOf(claim.key), () => this.#renew()),
    ];
  }

  get lost(): AbortSignal {
    return this.#lost.signal;
  }

  async append(events: Event[], writer: RunWriter): Promise<void> {
    const stops = events.some(({ type }) => type === "run.ended" || type === "resume.cancelled");
    this.#hasStopped ||= stops;
    // The state may be ahead of these events, and must not speak for them.
    const isCurrent = events.at(-1)?.seq === writer.state.seq;
    const append: Append = { events, due: (stops || this.#isDueStale) && isCurrent ? dueOf(writer.state) : undefined };
    this.#isDueStale = (stops || this.#isDueStale) && !isCurrent;
    await this.persist(() => this.#files.save(events, writer));
    const send = () => this.batch?.append(append, writer.state) ?? appendEvents(this.#database, this.claim, append);
    if (!(await this.persist(send))) throw this.#fence();
    // Inside the append's transaction, a notice would make all the pool's commits wait for each other.
    this.#notice ??= setTimeout(() => {
      this.#notice = undefined;
      void this.#database.notify(readersOf(this.claim.key));
    }, NOTICE_MS).unref();
  }

  /**
   * Tries again while the database is away, for as long as the lease lasts. A process that thaws may find an old answer
   * before its timers fire, and must not act on it.
   */
  async persist<Result>(work: () => Promise<Result>): Promise<Result> {
    for (; ; await sleep(RETRY_MS)) {
      this.#checkLease();
      const gaveUp = Promise.withResolvers<never>();
      const giveUp = () => gaveUp.reject(this.lost.reason);
      this.lost.addEventListener("abort", giveUp);
      try {
        const result = await Promise.race([work(), gaveUp.promise]);
        this.#checkLease();
        return result;
      } catch (error) {
        if (!(error instanceof DatabaseAway)) throw this.#lose(messageOf(error).replace(/\.$/, ""));
        this.#lastFailure = error.message;
      } finally {
        this.lost.removeEventListener("abort", giveUp);
      }
    }
  }

  /** Never rejects: the lease would run out by itself. A life that has written all it had gets its try back. */
  async release(writer?: RunWriter): Promise<void> {
    if (this.#isReleased) return;
    const [written] = await Promise.allSettled([writer?.written()]);
    const { key, epoch } = this.claim;
    const statement = `UPDATE brood.runs SET held_until = NULL, is_delivered = is_delivered AND NOT $4,
        tries = CASE WHEN $3 AND machine IS NOT NULL THEN greatest(tries - 1, 0) ELSE tries END
      WHERE key = $1 AND epoch = $2 AND held_until IS NOT NULL`;
    const values = [key, epoch, written.status === "fulfilled", this.#hasStopped];
    await this.persist(() => this.#database.query(statement, values, this.claim.leaseMs / 2)).catch(() => {});
    this.#stop();
    if (!this.lost.aborted) await this.#database.notify(readersOf(key));
  }

  async #renew(): Promise<void> {
    const { key, epoch, leaseMs, scheduledAt } = this.claim;
    const askedAt = readClocks();
    try {
      this.#checkLease();
      const [row] = await this.#database.query<{ isHeld: boolean; claimed: number }>(
        `UPDATE brood.runs SET held_until = CASE WHEN held_until IS NOT NULL THEN ${IN_A_LEASE} END
          WHERE key = $1 AND epoch = $2 RETURNING held_until IS NOT NULL AS "isHeld", claimed::float8`,
        [key, epoch],
        leaseMs / 2,
      );
      if (this.#isReleased || row?.isHeld === false) return;
      if (!row) return void this.#fence();
      if (askedAt.steady > this.#renewedAt.steady) this.#renewedAt = askedAt;
      this.#lastFailure = undefined;
      this.isWanted = scheduledAt !== undefined && row.claimed > scheduledAt;
      for (const listener of this.onRenewal) listener();
    } catch (error) {
      this.#lastFailure = messageOf(error);
    }
  }

  /** Returns how long it has left. */
  #lookAtLease(): number {
    const [now, then] = [readClocks(), this.#renewedAt];
    const left = this.claim.leaseMs - Math.max(now.steady - then.steady, now.wall - then.wall);
    if (left <= 0) this.#lose(`The run's lease has run out. ${this.#lastFailure ?? ""}`.replace(/\.? ?$/, ""));
    return left;
  }

  #watchLease(): void {
    const left = this.#lookAtLease();
    if (left > 0) this.#expiry = setTimeout(() => this.#watchLease(), left).unref();
  }

  #checkLease(): void {
    this.#lookAtLease();
    this.lost.throwIfAborted();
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

/** To give up takes a life too, which records why. */
function dueOf(run: RunState): Append["due"] {
  const next = nextResumeOf(run);
  if (!next) return "never";
  return { inMs: "at" in next ? Math.max(0, next.at - steadyNow(run.lastEventAt)) : 0 };
}
