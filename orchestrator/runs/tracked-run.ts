import { setTimeout as sleep } from "node:timers/promises";
import { fold } from "../../state/fold.ts";
import { RunReader } from "../../state/reader.ts";
import { type RunRow, rowOf } from "../../state/run-row.ts";
import { isLive, NO_OUTPUT } from "../../state/snapshot.ts";
import { NewerFormat } from "../store/journal.ts";
import type { JournalView, StoredRun } from "../store/store.ts";
import { isToGoOn, stoppedSnapshot, unreadableRow } from "./list.ts";
import type { Runs } from "./runs.ts";

/** A run's folder is there a moment before its first event. */
const STARTING_MS = 5000;
/** How often a run in which nothing happens is looked at anew, since its agents may have become quiet. */
const SILENCE_MS = 1000;
/** A frozen supervisor must not hold up the other rows. */
const OUTPUT_MS = 200;

interface OpenRun {
  view: JournalView;
  reader: RunReader;
  /** Of its row. */
  seq: number;
  lookedAt: number;
}

/** One run of an overview. Its journal is open only while it is live, or has a watchdog. */
export class TrackedRun {
  /** The same object for as long as nothing in it changes. */
  row?: RunRow;
  /** As last listed. */
  stored: StoredRun;
  readonly #runs: Runs;
  #stamp?: string;
  #open?: OpenRun;
  #hasFailed = false;
  #liveOutput = NO_OUTPUT;
  #asking?: Promise<void>;

  constructor(runs: Runs, stored: StoredRun) {
    this.#runs = runs;
    this.stored = stored;
  }

  get isOpen(): boolean {
    return this.#open !== undefined;
  }

  async update(): Promise<void> {
    const read = await this.#read().catch((error) => this.#giveUp(error));
    if (!read || read === this.row) return;
    const row = read.status === "unreadable" ? read : { ...read, undelivered: await this.#findUndelivered() };
    if (JSON.stringify(row) !== JSON.stringify(this.row)) this.row = row;
  }

  close(): void {
    this.#open?.view.close();
    this.#open = undefined;
    this.#liveOutput = NO_OUTPUT;
  }

  async #read(): Promise<RunRow | undefined> {
    if (this.#open) return this.#catchUp(this.#open);
    const { id, pool } = this.stored;
    const stamp = pool?.stamp ?? (await this.#runs.store.stampOf(id));
    if (stamp === this.#stamp) return this.row;
    this.#stamp = stamp;
    const glanced = await pool?.glance();
    if (glanced) return rowOf(glanced, Date.now(), { isWhole: false });
    const view = await this.#runs.store.open(id);
    this.#open = { view, reader: new RunReader(view), seq: 0, lookedAt: 0 };
    const run = fold(view.readRunEvents());
    if (!run.ended || run.ended.status === "suspended" || isToGoOn(view, run)) return this.#catchUp(this.#open);
    this.close();
    return rowOf(stoppedSnapshot(view, run), Date.now(), { isWhole: false });
  }

  async #catchUp(open: OpenRun) {
    const { view, reader } = open;
    const snapshot = reader.read();
    if (!isLive(snapshot) && !snapshot.hasWatchdog) {
      this.close();
      return rowOf(snapshot, Date.now());
    }
    if (reader.seq === open.seq && performance.now() - open.lookedAt < SILENCE_MS) return this.row;
    [open.seq, open.lookedAt] = [reader.seq, performance.now()];
    const row = rowOf(reader.snapshot(this.#liveOutput), Date.now());
    if (row.quiet.length + row.stuck.length === 0) return row;
    // Only now is the supervisor troubled: it alone knows whether they are streaming.
    this.#asking ??= this.#askForOutput(view);
    await Promise.race([this.#asking, sleep(OUTPUT_MS, undefined, { ref: false })]);
    reader.read();
    return rowOf(reader.snapshot(this.#liveOutput), Date.now());
  }

  /** While a run is live its log is read only when it has warned, which is how a failure shows first. */
  async #findUndelivered(): Promise<string | undefined> {
    const snapshot = this.#open?.reader.snapshot();
    if (snapshot?.run.warnings.size === 0 || snapshot?.pool?.outage || this.stored.pool?.mayBeUndelivered === false)
      return undefined;
    return (await this.#runs.undelivered(this.stored.id).catch(() => [])).join(" ") || undefined;
  }

  async #askForOutput(view: JournalView): Promise<void> {
    this.#liveOutput = await view.liveOutput().catch(() => NO_OUTPUT);
    this.#asking = undefined;
  }

  #giveUp(error: unknown): RunRow | undefined {
    const { startedAt } = this.stored;
    // A run that is being made or pruned looks damaged for a moment, so a second look must agree.
    const isInDoubt = Math.abs(Date.now() - startedAt) < STARTING_MS || (this.row && !this.#hasFailed);
    this.#hasFailed = true;
    this.close();
    // The pool's database may come back with no change to the run.
    if (isInDoubt || (this.stored.pool && !(error instanceof NewerFormat))) this.#stamp = undefined;
    return isInDoubt ? this.row : unreadableRow(this.stored, error);
  }
}
