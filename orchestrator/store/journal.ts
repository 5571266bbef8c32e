import { join } from "node:path";
import type { DatabaseSync, StatementSync } from "node:sqlite";
import type { Event } from "../../protocol/events.ts";
import { lockExclusively, openDatabase } from "../../system/database.ts";
import { messageOf, StoreError, UsageError } from "../../system/errors.ts";
import { checkHeap } from "../../system/heap.ts";
import type { RunFolder } from "./folders.ts";
import { markName } from "./name-marks.ts";
import { openForReading } from "./open-for-reading.ts";
import { readWatermark, WatermarkWriter, watermarkPath } from "./watermark.ts";

export const FORMAT = 1;
const BUSY_TIMEOUT_MS = 5000;
const CONSOLIDATE_TIMEOUT_MS = 200;
export const PAGE_EVENTS = 500;
const PAGE_CHARACTERS = 4 * 1024 * 1024;

const SCHEMA = `
  BEGIN;
  CREATE TABLE events (seq INTEGER PRIMARY KEY, agent TEXT, body TEXT NOT NULL) STRICT;
  CREATE INDEX events_by_agent ON events (agent);
  PRAGMA user_version = ${FORMAT};
  COMMIT;`;

/**
 * Where an event has its type, if that comes right after `seq`, `time` and `run`. To look there costs a fraction of
 * parsing it.
 */
const HEAD = "substr(body, 50, 50)";

/** The journal is sound, but only a later release can read it. */
export class NewerFormat extends UsageError {}

export const newerFormat = (id: string, format: number) =>
  new NewerFormat(`Run ${id} was stored by a newer Brood (format ${format}, not ${FORMAT}). Upgrade Brood to open it.`);

interface EventFilter {
  /** A `seq`. */
  after?: number;
  /** Null selects the events that belong to the run itself. */
  agent?: string | null;
  /** In place of `agent`: types that the reader has no use for. Most events of them are left out. */
  unneeded?: Event["type"][];
}

/** One run's events, in one SQLite file. Any number of processes read it; the holder of the run's lock writes it. */
export class Journal {
  readonly #run: RunFolder;
  readonly #database: DatabaseSync;
  readonly #statements = new Map<string, StatementSync>();
  #watermark?: WatermarkWriter;
  #isReplica = false;

  static create(run: RunFolder): Journal {
    const journal = new Journal(run, false);
    journal.#database.exec(`PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; ${SCHEMA}`);
    return journal;
  }

  /** A copy of a journal that is kept elsewhere. It may be empty, any process may add to it, and nothing is lost with it. */
  static replica(run: RunFolder): Journal {
    const journal = new Journal(run, false);
    journal.#isReplica = true;
    const isMade = () => journal.#database.prepare("PRAGMA user_version").get()?.user_version !== 0;
    const unlock = lockExclusively(join(run.folder, "replica.lock"), BUSY_TIMEOUT_MS);
    try {
      journal.#database.exec("PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL");
      if (!isMade()) journal.#database.exec(SCHEMA);
      return journal;
    } finally {
      unlock?.();
    }
  }

  static open(run: RunFolder, access: "read" | "write"): Journal {
    if (access === "write") Journal.#open(run, "look").close(); // A journal that is refused must stay untouched.
    return Journal.#open(run, access);
  }

  /** A look only reads, but is as strict as a write. */
  static #open(run: RunFolder, access: "read" | "look" | "write"): Journal {
    let journal: Journal | undefined;
    try {
      const watermark = readWatermark(run.folder); // First, since a live journal grows meanwhile.
      journal = new Journal(run, access !== "write");
      const format = Number(journal.#database.prepare("PRAGMA user_version").get()?.user_version);
      if (format > FORMAT) throw newerFormat(run.id, format);
      if (access === "write") journal.#database.exec("PRAGMA synchronous = NORMAL");
      if (journal.lastSeq() < watermark.seq && !(watermark.isCopy && access === "read"))
        throw cutShort(run, journal.lastSeq(), watermark.seq);
      if (journal.#page({}, 1)[0]?.type !== "run.started") throw new Error("it does not begin with the run's start");
      return journal;
    } catch (error) {
      journal?.close();
      throw damaged(run, error);
    }
  }

  private constructor(run: RunFolder, readOnly: boolean) {
    this.#run = run;
    const path = join(run.folder, "journal.db");
    this.#database = readOnly
      ? openForReading(path, BUSY_TIMEOUT_MS)
      : openDatabase(path, { timeout: BUSY_TIMEOUT_MS });
    // On macOS a plain sync leaves the data in the drive's cache. Elsewhere these change nothing.
    if (!readOnly) this.#database.exec("PRAGMA fullfsync = ON; PRAGMA checkpoint_fullfsync = ON");
  }

  /** Writes all of these events or none. */
  async append(events: Event[]): Promise<void> {
    const mustReachDisk = !this.#isReplica && events.some(precedesSideEffect);
    const database = this.#database;
    try {
      for (const event of events)
        if (event.type === "run.started" && event.flags.name) markName(this.#run.folder, event.flags.name);
      if (mustReachDisk) database.exec("PRAGMA synchronous = FULL");
      this.#prepare("BEGIN").run();
      for (const event of events) {
        this.#prepare(`INSERT ${this.#isReplica ? "OR IGNORE " : ""}INTO events VALUES (?, ?, ?)`).run(
          event.seq,
          ("agent" in event && event.agent) || null,
          JSON.stringify(event),
        );
      }
      this.#prepare("COMMIT").run();
      if (mustReachDisk) database.exec("PRAGMA synchronous = NORMAL");
      if (this.#isReplica) return;
      this.#watermark ??= new WatermarkWriter(this.#run.folder);
      this.#watermark.raise(events.at(-1)?.seq ?? 0, mustReachDisk);
    } catch (error) {
      if (database.isTransaction) database.exec("ROLLBACK");
      throw new StoreError(`The journal in ${this.#run.folder} cannot be written: ${messageOf(error)}`);
    }
  }

  *read(filter: EventFilter = {}): Generator<Event> {
    for (let page = this.page(filter); page.length > 0; page = this.page({ ...filter, after: page.at(-1)?.seq })) {
      yield* page;
    }
  }

  /** The next few events. No read stays open between pages, so a slow reader never holds the writer's log back. */
  page(filter: EventFilter): Event[] {
    try {
      return this.#page(filter, PAGE_EVENTS);
    } catch (error) {
      throw damaged(this.#run, error);
    }
  }

  /** Moves the log into the main file, so that a run at rest is that one file. Readers would otherwise keep it apart. */
  consolidate(): void {
    try {
      this.#database.exec(`PRAGMA busy_timeout = ${CONSOLIDATE_TIMEOUT_MS}; PRAGMA wal_checkpoint(TRUNCATE)`);
    } catch {
      // On a full disk the events stay in the log, where every reader finds them.
    }
  }

  close(): void {
    if (!this.#database.isOpen) return;
    this.#watermark?.close();
    this.#database.close();
  }

  lastSeq(): number {
    return Number(this.#prepare("SELECT max(seq) AS seq FROM events").get()?.seq);
  }

  #rows({ after = 0, agent, unneeded }: EventFilter) {
    const select = (condition: string) => {
      const statement = this.#prepare(`SELECT body FROM events WHERE ${condition} seq > ? ORDER BY seq`);
      statement.setReturnArrays(true); // An object for each row would be a quarter of the time of a read.
      return statement;
    };
    if (unneeded) {
      const patterns = unneeded.map((type) => `","type":"${type}"`);
      return select(`NOT instr(${HEAD}, ?) AND `.repeat(patterns.length)).iterate(...patterns, after);
    }
    return agent === undefined ? select("").iterate(after) : select("agent IS ? AND").iterate(agent, after);
  }

  #page(filter: EventFilter, limit: number): Event[] {
    const events: Event[] = [];
    let characters = 0;
    for (const row of this.#rows(filter)) {
      const body = String(row[0]);
      characters += body.length;
      if (events.push(JSON.parse(body)) >= limit || characters >= PAGE_CHARACTERS) break;
    }
    if (events.length >= PAGE_EVENTS || characters >= PAGE_CHARACTERS) checkHeap();
    return events;
  }

  #prepare(sql: string): StatementSync {
    const statement = this.#statements.get(sql) ?? this.#database.prepare(sql);
    this.#statements.set(sql, statement);
    return statement;
  }
}

/** Every commit survives this process. One that lets a side effect begin must survive a power cut too. */
function precedesSideEffect(event: Event): boolean {
  if (event.type === "tool.started") return !event.replaySafe;
  // After these, files are changed, or their old copies or a worktree removed.
  return event.type.startsWith("changes.") || event.type === "recording.opened" || event.type === "worktree.closed";
}

function cutShort({ id, folder }: RunFolder, last: number, watermark: number): UsageError {
  return new UsageError(
    `Run ${id} is damaged: its journal ends at event ${last}, but ${watermark} events were written. ` +
      `A resume would do finished work again, commands too. To use what is left all the same, delete ${watermarkPath(folder)}`,
  );
}

function damaged(run: RunFolder, error: unknown): UsageError {
  if (error instanceof UsageError) return error;
  return new UsageError(
    `Run ${run.id} is damaged or cannot be read (${messageOf(error)}). Its files are in ${run.folder}`,
  );
}
