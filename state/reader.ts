import type { Event, EventOf } from "../protocol/events.ts";
import { steadyNow } from "../system/clock.ts";
import type { EventSource } from "./event-source.ts";
import { advance } from "./fold.ts";
import { isLive, lastEndOf, NO_OUTPUT, type RunSnapshot } from "./snapshot.ts";
import type { RunState } from "./state.ts";

/** Reads a run, folds it and follows it. */
export class RunReader {
  /** It may be replaced by another source of the same run, as after a resume. */
  source: EventSource;
  readonly #onEvent?: (event: Event, run: RunState) => void;
  #run?: RunState;
  #supervised = false;
  #hasWatchdog = false;

  /** `onEvent` gets each event once, with the state just after it. */
  constructor(source: EventSource, onEvent?: (event: Event, run: RunState) => void) {
    this.source = source;
    this.#onEvent = onEvent;
  }

  /** Of the latest event that it has read. */
  get seq(): number {
    return this.#run?.seq ?? 0;
  }

  /** Catches up with all that is stored. */
  read(): RunSnapshot {
    // Asked first: a run that ends meanwhile then has its end in what is read, and does not look abandoned.
    this.#hasWatchdog = this.source.hasWatchdog?.() ?? false;
    this.#supervised = this.source.isSupervised();
    this.#take(this.source.read({ after: this.seq }));
    return this.snapshot();
  }

  /** Catches up by at most `count` events, for a caller that has other work. Returns whether there may be more. */
  readSome(count: number): boolean {
    const { seq: after } = this;
    this.#take(Iterator.from(this.source.read({ after })).take(count));
    return this.seq - after >= count;
  }

  /** Yields after each batch of events, and once more when no supervisor is left or to come. It also ends when `signal` aborts. */
  async *follow(signal?: AbortSignal): AsyncGenerator<RunSnapshot> {
    const { source } = this;
    for await (const events of source.follow({ after: this.seq, signal })) {
      this.#hasWatchdog = source.hasWatchdog?.() ?? false;
      // A run's end may be in a later batch than this. Only a pool's run loses its supervisor and has more to come.
      this.#supervised = source.isSupervised() || (this.#supervised && !(source.pool && this.#hasWatchdog));
      this.#take(events);
      yield this.snapshot();
    }
    if (signal?.aborted || source !== this.source) return;
    this.#supervised = this.#hasWatchdog = false;
    yield this.snapshot();
  }

  /** Resolves to the run's end, once no supervisor is left or to come. `onBatch` is called on the way. */
  async untilStopped(onBatch?: (snapshot: RunSnapshot) => void): Promise<EventOf<"run.ended">> {
    onBatch?.(this.read());
    for await (const snapshot of this.follow()) onBatch?.(snapshot);
    return lastEndOf(this.snapshot().run);
  }

  /** What has been read so far. */
  snapshot(liveOutput = NO_OUTPUT, now = steadyNow()): RunSnapshot {
    const pool = this.source.pool?.();
    const run = this.#run ?? (pool?.standIn && advance(undefined, pool.standIn));
    const [supervised, hasWatchdog] = [this.#supervised, this.#hasWatchdog];
    if (!run) throw new Error("the journal is empty");
    return isLive({ run, supervised })
      ? { run, supervised, hasWatchdog, pool, liveOutput, now: Math.max(now, run.lastEventAt) }
      : { run, supervised, hasWatchdog, pool, liveOutput: NO_OUTPUT, now: run.lastEventAt };
  }

  #take(events: Iterable<Event>): void {
    for (const event of events) {
      if (event.seq <= this.seq) continue; // An earlier source may still be followed.
      this.#run = advance(this.#run, event);
      this.#onEvent?.(event, this.#run);
    }
  }
}

/** A run as it is now, with what its agents are streaming, which tells a busy one from a quiet one. */
export async function takeSnapshot(source: EventSource, reader = new RunReader(source)): Promise<RunSnapshot> {
  const snapshot = reader.read();
  if (!isLive(snapshot)) return snapshot;
  const liveOutput = await source.liveOutput();
  reader.read(); // A request that has ended meanwhile streams no more, and must not look silent.
  return reader.snapshot(liveOutput);
}
