import type { JobMethods } from "../../../protocol/jobs.ts";
import type { BackgroundProcesses } from "../attempt/background-processes.ts";
import type { KeptWorker } from "../runtimes/runtime.ts";
import { LiveJobs } from "./live-jobs.ts";

const MAX_WORKERS = 8;
const LOOK_MS = 1000;

interface Kept {
  worker: KeptWorker;
  host?: JobMethods;
  left: BackgroundProcesses;
}

/** The workers of a conversation's earlier attempts, each for as long as something that it started still runs. */
export class KeptWorkers {
  readonly jobs = new LiveJobs();
  readonly #kept = new Set<Kept>();
  readonly #ending = new Set<Promise<void>>();

  get size(): number {
    return this.#kept.size;
  }

  get hasRoom(): boolean {
    return this.#kept.size < MAX_WORKERS;
  }

  add(kept: Kept): void {
    this.#kept.add(kept);
    const isIdle = () => kept.left.isEmpty && !this.jobs.hasAnyOn(kept.host);
    const timer = setInterval(() => isIdle() && this.#end(kept), LOOK_MS).unref();
    void kept.worker.closed.then(() => {
      clearInterval(timer);
      this.jobs.endAllOn(kept.host, { status: "lost", reason: "its worker died" });
      this.#end(kept);
    });
  }

  /** Resolves to the commands whose processes it has stopped. */
  async endAll(): Promise<string[]> {
    const commands = [...this.#kept].flatMap((kept) => {
      const living = kept.left.living().map(({ command }) => command);
      this.jobs.endAllOn(kept.host, { status: "stopped", reason: "the conversation was closed" });
      this.#end(kept);
      return living;
    });
    await Promise.all(this.#ending);
    return commands;
  }

  #end(kept: Kept): void {
    if (!this.#kept.delete(kept)) return;
    kept.left.stopWatching();
    const ending = kept.worker.end().finally(() => this.#ending.delete(ending));
    this.#ending.add(ending);
    ending.catch(() => {}); // Whoever next holds the run sweeps up.
  }
}
