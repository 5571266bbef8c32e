import { EventEmitter } from "node:events";
import type { Event, EventOf } from "../../protocol/events.ts";
import { messageOf } from "../../system/errors.ts";
import { KeyedMutex } from "../../system/keyed-mutex.ts";
import { makeRunFolder, type RunFolder } from "../store/folders.ts";
import { FORMAT, Journal, newerFormat } from "../store/journal.ts";
import { readBatchPage } from "./batch/read-page.ts";
import { type Database, DatabaseAway } from "./database.ts";
import { describeWait, idOf, type RunRow, readersOf, readRow, readSent } from "./run-row.ts";
import { standInFor } from "./sent.ts";

const PAGE_EVENTS = 2000;
const PAGE_BYTES = 8 * 1024 * 1024;
const POLL_MS = 1000;
/** A busy run is read in batches. */
const GATHER_MS = 25;
const ROW_MS = 5000;
/** How long a reader waits for a database that has gone away. */
const OUTAGE_MS = 60 * 60_000;

const PAGE = `
  SELECT body FROM (
    SELECT seq, body, sum(octet_length(body)) OVER (ORDER BY seq) - octet_length(body) AS before
    FROM brood.events WHERE run = $1 AND seq > $2 AND seq <= $3
  ) page WHERE before < ${PAGE_BYTES} ORDER BY seq`;

/** This machine's copy of a run's journal, with the run's row as it was when the copy was made. */
export class Replica extends EventEmitter<{ changed: [] }> {
  readonly run: RunFolder;
  readonly journal: Journal;
  row: RunRow;
  standIn?: EventOf<"run.started">;
  /** Why it is out of date, for as long as that may pass, and what has ended its following for good. */
  outage?: { reason: string; since: number };
  failure?: unknown;
  readonly #database: Database;
  readonly #pulls = new KeyedMutex();
  #stopFollowing?: () => void;
  #isClosed = false;

  /** `root` is laid out as a local store. */
  static async open(database: Database, key: string, root: string): Promise<Replica> {
    const replica = new Replica(database, await readRow(database, key), root);
    try {
      await replica.#catchUp(replica.row);
      return replica;
    } catch (error) {
      replica.close();
      throw error;
    }
  }

  /** Brings the copy up to date once, for whoever goes on to write to it. */
  static async fetch(database: Database, key: string, root: string): Promise<Pick<Replica, "run" | "row">> {
    const replica = await Replica.open(database, key, root);
    replica.close();
    return replica;
  }

  private constructor(database: Database, row: RunRow, root: string) {
    super();
    this.setMaxListeners(0); // One for each follower.
    if (row.format > FORMAT) throw newerFormat(idOf(row.key), row.format);
    this.#database = database;
    this.row = row;
    this.run = replicaFolder(root, row);
    this.journal = Journal.replica(this.run);
  }

  pull(): Promise<void> {
    return this.#pulls.runExclusive("", async () => this.#catchUp(await readRow(this.#database, this.row.key, ROW_MS)));
  }

  /** Keeps it up to date until it is closed, without keeping the process alive. */
  follow(): void {
    let isDue = false;
    const look = () => {
      if (isDue) return;
      isDue = true;
      const pull = async () => {
        isDue = false;
        if (!this.#isClosed) await this.#catchUp(await readRow(this.#database, this.row.key, ROW_MS));
      };
      setTimeout(() => this.#pulls.runExclusive("", pull).catch((error) => this.#note(error)), GATHER_MS).unref();
    };
    const timer = setInterval(look, POLL_MS).unref();
    const stopListening = this.#database.listener.listen(readersOf(this.row.key), look);
    this.#stopFollowing = () => {
      clearInterval(timer);
      stopListening();
    };
  }

  close(): void {
    this.#isClosed = true;
    this.#stopFollowing?.();
    this.journal.close();
    this.emit("changed");
  }

  /** The row comes first and is shown last, so that a run which looks stopped has its end here. */
  async #catchUp(row: RunRow): Promise<void> {
    const { key, seq, createdAt } = row;
    while (!this.#isClosed) {
      const after = this.journal.lastSeq(); // Only once, since other processes add to this copy too.
      if (after >= seq) break;
      const page = await this.#readPage(row, after, Math.min(seq, after + PAGE_EVENTS));
      if (page.length === 0) throw new Error(`The pool's database lacks event ${after + 1} of run ${key}.`);
      if (!this.#isClosed) await this.journal.append(page);
    }
    if (seq === 0) this.standIn ??= standInFor(idOf(key), createdAt, await readSent(this.#database, key));
    const hasChanged = this.outage !== undefined || stampOf(row) !== stampOf(this.row);
    [this.row, this.outage] = [row, undefined];
    if (hasChanged) this.emit("changed");
  }

  async #readPage({ key, isBatch }: RunRow, after: number, last: number): Promise<Event[]> {
    if (isBatch) return readBatchPage(this.#database, key, { after, last, bytes: PAGE_BYTES });
    return (await this.#database.query<{ body: string }>(PAGE, [key, after, last])).map(({ body }) => JSON.parse(body));
  }

  #note(error: unknown): void {
    const isNews = !this.outage;
    this.outage ??= { reason: messageOf(error), since: performance.now() };
    if (!(error instanceof DatabaseAway) || performance.now() - this.outage.since > OUTAGE_MS) {
      this.failure = error;
      this.#stopFollowing?.();
    }
    if (isNews || this.failure) this.emit("changed");
  }
}

export const replicaFolder = (
  root: string,
  { key, createdAt, project }: Pick<RunRow, "key" | "createdAt" | "project">,
) => makeRunFolder(root, { id: idOf(key), startedAt: createdAt, project });

const stampOf = (row: RunRow) => [row.seq, row.isHeld, row.machine, row.dueInMs === null, describeWait(row)].join();
