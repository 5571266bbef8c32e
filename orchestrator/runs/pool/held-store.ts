import type { ControlMethods } from "../../../protocol/control.ts";
import type { Database } from "../../pool/database.ts";
import type { Hold } from "../../pool/hold.ts";
import { serveInbox } from "../../pool/inbox.ts";
import type { RunFolder } from "../../store/folders.ts";
import { LocalStore } from "../../store/local-store.ts";
import { RunWriter } from "../../store/run-writer.ts";

/** A store of one run, which the machine has claimed already. Commands come by the pool's inbox too. */
export class HeldStore extends LocalStore {
  readonly writer: RunWriter;
  readonly #database: Database;
  readonly #hold: Hold;
  #isAcquired = false;
  #stopInbox?: () => Promise<unknown>;

  /** `run` is a replica that is up to date. */
  static async of(database: Database, hold: Hold, run: RunFolder): Promise<HeldStore> {
    const writer = await RunWriter.replicate(run, {
      lost: hold.lost,
      append: (events, writer) => hold.append(events, writer),
      release: async (writer) => {
        // Whoever waits for an answer gives up once the run is let go.
        await store.#stopInbox?.();
        await hold.release(writer);
      },
    });
    const store: HeldStore = new HeldStore(database, hold, run, writer);
    return store;
  }

  private constructor(database: Database, hold: Hold, run: RunFolder, writer: RunWriter) {
    super(run.store);
    this.#database = database;
    this.#hold = hold;
    this.writer = writer;
  }

  override async create() {
    this.#isAcquired = true;
    return this.writer;
  }

  override async acquire() {
    return this.#isAcquired ? undefined : this.create();
  }

  override async serve(id: string, methods: ControlMethods) {
    const stopSocket = await super.serve(id, methods);
    this.#stopInbox = serveInbox(this.#database, this.#hold, methods);
    return () => {
      stopSocket();
      void this.#stopInbox?.();
    };
  }

  /** The machine deletes the folder. */
  override async remove() {}
}
