import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { nextResumeOf } from "../../../state/keep-alive.ts";
import { messageOf } from "../../../system/errors.ts";
import { DatabaseAway } from "../../pool/database.ts";
import type { Life } from "../../pool/life-process.ts";
import type { Pool } from "../../pool/pool.ts";
import { markDelivered, SideFiles } from "../../pool/side-files.ts";
import { loadSettings } from "../../settings/load.ts";
import { pathsOf, type RunFolder } from "../../store/folders.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { sendUnsentSpans } from "../export-spans.ts";
import { NoticeLog } from "../notify/notice-log.ts";
import type { Lived } from "./supervise-held.ts";

/** What went out in this time before a machine died goes out again. */
const SAVE_MS = 250;
/** How long a collector that is down may hold a machine up at a run's end. */
const SPANS_MS = 20_000;

interface Epoch {
  run: RunFolder;
  epoch: number;
  lost?: AbortSignal;
}

/** Sees a life's spans and notices out, and keeps the database told of how far they have come. */
export class Delivery {
  readonly #context: ServiceContext;
  readonly #pool: Pool;
  readonly #life: Life;
  readonly #files: SideFiles;
  readonly #epoch: number;
  readonly #saving: Promise<void>;
  #isFinishing = false;

  static async open(context: ServiceContext, pool: Pool, life: Life, epoch: Epoch): Promise<Delivery> {
    const files = new SideFiles(pool.database, life.key, pathsOf(epoch.run));
    await files.fetch();
    return new Delivery(context, pool, life, files, epoch);
  }

  private constructor(context: ServiceContext, pool: Pool, life: Life, files: SideFiles, { epoch, lost }: Epoch) {
    this.#context = context;
    this.#pool = pool;
    this.#life = life;
    this.#files = files;
    this.#epoch = epoch;
    this.#saving = (async () => {
      for (; !this.#isFinishing && !lost?.aborted; await sleep(SAVE_MS)) await files.save(epoch).catch(() => {});
    })();
  }

  /** The writer is closed. `start` is the one that this life made, or why it made none. */
  async finish(writer: RunWriter, start: Lived, leave: AbortSignal): Promise<void> {
    const isLast = start !== "left" && !nextResumeOf(writer.state);
    const sendSpans = async () => isLast && sendUnsentSpans(this.#context, writer.id, leave, SPANS_MS);
    if (start === "ended") await Promise.all([this.#notify(writer), sendSpans()]);
    else if (typeof start === "object") await start.exported.then(sendSpans);
    // A notifier that has died, here or on the last machine, has no successor now.
    const log = new NoticeLog(writer.paths.notices);
    if (log.isSending()) log.noteDone();
    this.#isFinishing = true;
    await this.#saving;
    const { database, settings } = this.#pool;
    const delivered = { key: this.#life.key, epoch: this.#epoch, seq: writer.isEmpty ? 0 : writer.state.seq };
    for (const until = performance.now() + settings.leaseMs; ; await sleep(SAVE_MS)) {
      try {
        await this.#files.save(this.#epoch);
        // A machine that is stopping has not waited for the collector, and another can.
        return isLast && leave.aborted ? undefined : await markDelivered(database, delivered);
      } catch (error) {
        if (!(error instanceof DatabaseAway) || performance.now() > until) throw error;
      }
    }
  }

  /** Of an end that no supervisor has told, by the machine's own settings. */
  async #notify(writer: RunWriter): Promise<void> {
    const { env, warn } = this.#context;
    const cwd = join(this.#life.folder, "empty");
    try {
      mkdirSync(cwd);
      const settings = await loadSettings({ cwd, flags: { config: this.#life.config }, env });
      if (settings.notify.length === 0) return;
      const { notifyOf } = await import("../notify/start-notifier.ts");
      const after = writer.state.started.seq - 1;
      await notifyOf({ writer, settings, env, after, lingers: true, inPool: { cwd } }, Promise.resolve());
    } catch (error) {
      warn(`No notice of run ${writer.id} was sent: ${messageOf(error)}`);
    }
  }
}
