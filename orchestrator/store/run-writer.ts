import { EventEmitter } from "node:events";
import { setImmediate as letOthersRun } from "node:timers/promises";
import type { Draft, Event, EventOf } from "../../protocol/events.ts";
import { redact, type Secrets } from "../../protocol/secrets.ts";
import { advance, fold } from "../../state/fold.ts";
import type { RunState } from "../../state/state.ts";
import { steadyNow } from "../../system/clock.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { pathsOf, type RunFolder, type RunPaths } from "./folders.ts";
import { Journal, PAGE_EVENTS } from "./journal.ts";
import { Linger } from "./linger.ts";
import { takeLock } from "./lock.ts";
import { redactEvent } from "./redact-event.ts";

/** Where a journal is kept whose local file is only a replica. */
export interface Upstream {
  /** Aborts, with the reason, once this writer may write no more. */
  readonly lost: AbortSignal;
  append(events: Event[], writer: RunWriter): Promise<void>;
  release(writer: RunWriter): Promise<void>;
}

/**
 * A run in the hands of its one writer: the lock, the journal and the state that it folds to.
 *
 * `record` is synchronous, so a decision and the events that follow from it can never be parted by another decision.
 * Events recorded in one turn of the event loop are written in one transaction. Whoever is about to act on the
 * outside world first awaits `written`.
 */
export class RunWriter extends EventEmitter<{ event: [Event]; written: []; broken: [unknown] }> {
  readonly id: string;
  readonly paths: RunPaths;
  /** These are kept out of all that is recorded: the journal, the state, and whatever is made from either. */
  secrets: Secrets = {};
  readonly #journal: Journal;
  readonly #unlock: () => void;
  readonly #waiters = new Set<() => void>();
  readonly #linger = new Linger();
  #upstream?: Upstream;
  #closed?: Promise<void>;
  #state?: RunState;
  #unwritten: Event[] = [];
  #writeIsDue = false;
  #endOfTurn = 0;
  #written = Promise.resolve();

  static create(run: RunFolder): RunWriter {
    const unlock = takeLock(run.folder);
    if (!unlock) throw new Error(`the new folder ${run.folder} is in use`);
    return new RunWriter(run, Journal.create(run), unlock);
  }

  /** Returns undefined when someone else holds the run. */
  static open(run: RunFolder): RunWriter | undefined {
    let unlock: (() => void) | undefined;
    let journal: Journal | undefined;
    try {
      unlock = takeLock(run.folder);
      if (!unlock) return undefined;
      journal = Journal.open(run, "write");
      return new RunWriter(run, journal, unlock, fold(journal.read()));
    } catch (error) {
      journal?.close();
      unlock?.();
      throw error instanceof UsageError
        ? error
        : new UsageError(`Run ${run.id} in ${run.folder} cannot be opened for writing: ${messageOf(error)}`);
    }
  }

  /** For a replica that is up to date. Its lock is only for this machine's readers: `upstream` keeps other writers out. */
  static async replicate(run: RunFolder, upstream: Upstream): Promise<RunWriter> {
    const journal = Journal.replica(run);
    let state: RunState | undefined;
    for (const event of journal.read()) {
      state = advance(state, event);
      // A large batch takes longer than a lease, which must be renewed meanwhile.
      if (event.seq % PAGE_EVENTS === 0) await letOthersRun();
    }
    const writer = new RunWriter(run, journal, takeLock(run.folder) ?? (() => {}), state);
    writer.#upstream = upstream;
    upstream.lost.addEventListener("abort", () => writer.emit("broken", upstream.lost.reason));
    return writer;
  }

  private constructor(run: RunFolder, journal: Journal, unlock: () => void, state?: RunState) {
    super();
    this.setMaxListeners(0); // One for each follower.
    this.id = run.id;
    this.paths = pathsOf(run);
    this.#journal = journal;
    this.#unlock = unlock;
    this.#state = state;
  }

  get isEmpty(): boolean {
    return this.#state === undefined;
  }

  get state(): RunState {
    if (!this.#state) throw new Error("the run has not started");
    return this.#state;
  }

  redact<Value>(value: Value): Value {
    return redact(value, this.secrets);
  }

  record(draft: Draft): void {
    const event: Event = {
      seq: (this.#state?.seq ?? 0) + 1,
      time: new Date(steadyNow(this.#state?.lastEventAt)).toISOString(),
      run: this.id,
      ...redactEvent(draft, this.secrets),
    };
    this.adopt(event);
    this.#scheduleWrite();
    this.emit("event", event);
  }

  /** Takes an event of another journal as it is. It is written only with the next one that is recorded. */
  adopt(event: Event): void {
    this.#state = advance(this.#state, event);
    this.#unwritten.push(event);
  }

  /** For a replica to which others have added, once all that was recorded here is written. */
  catchUp(): void {
    for (const event of this.#journal.read({ after: this.#state?.seq })) this.#state = advance(this.#state, event);
  }

  /** Each agent meets a broken server or a missing model anew; the person needs to hear of it once. */
  warnOnce(warning: Omit<Draft<EventOf<"warning">>, "type">): void {
    if (!this.state.warnings.has(this.redact(warning.message))) this.record({ type: "warning", ...warning });
  }

  /** Resolves when all that has been recorded is in the journal. After one failed write it always rejects. */
  written(): Promise<void> {
    this.#linger.end();
    return this.#written;
  }

  /** Resolves when `condition` has held, which is looked at after each batch of events, or when `signal` aborts. */
  until(condition: () => unknown, signal?: AbortSignal): Promise<void> {
    if (signal?.aborted || condition()) return Promise.resolve();
    return new Promise((resolve) => {
      const look = () => {
        if (!signal?.aborted && !condition()) return;
        this.#waiters.delete(look);
        signal?.removeEventListener("abort", look);
        resolve();
      };
      this.#waiters.add(look);
      signal?.addEventListener("abort", look);
    });
  }

  /** All that has been written. */
  events(): Iterable<Event> {
    return this.#journal.read();
  }

  /** One agent's events, with those that are not written yet. */
  eventsOf(agent: string): Event[] {
    return [...this.readEventsOf(agent)];
  }

  /** The same, a page at a time. It must be read to its end in one turn of the event loop. */
  *readEventsOf(agent: string): Generator<Event> {
    let after = 0;
    for (const event of this.#journal.read({ agent })) {
      after = event.seq;
      yield event;
    }
    yield* this.#unwritten.filter((event) => event.seq > after && "agent" in event && event.agent === agent);
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  async #close(): Promise<void> {
    try {
      await this.written();
      this.#journal.consolidate();
    } finally {
      this.#journal.close();
      this.#unlock();
      await this.#upstream?.release(this);
    }
  }

  #scheduleWrite(): void {
    if (this.#writeIsDue) return;
    this.#writeIsDue = true;
    const earlier = this.#written;
    const linger = this.#upstream && this.#linger.begin();
    this.#written = new Promise<void>((resolve) => setImmediate(resolve)).then(async () => {
      this.#endOfTurn = this.state.seq;
      this.#writeIsDue = false;
      for (const look of this.#waiters) look();
      if (linger) await linger;
      await earlier;
      // All the turns that have waited for the earlier write share this one.
      const batch = this.#unwritten.filter(({ seq }) => seq <= this.#endOfTurn);
      if (batch.length === 0) return;
      if (this.#upstream) await this.#upstream.append(batch, this);
      await this.#journal.append(batch);
      this.#unwritten = this.#unwritten.slice(batch.length);
      this.emit("written");
    });
    this.#written.catch((error) => this.emit("broken", error));
  }
}
