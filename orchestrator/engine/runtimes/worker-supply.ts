import type { LaterParts } from "../../../protocol/worker-methods.ts";
import type { Settings } from "../../settings/settings.ts";
import { Endings } from "./endings.ts";
import { NodeSnapshot } from "./node-snapshot.ts";
import { spawnWorker, type WorkerProcess } from "./worker-process.ts";

/** Children come in bursts, whose own starts a spare would only slow down. */
const SPARE_DELAY_MS = 2000;
/** How long workers wait for the next agent. One always does. */
const IDLE_MS = 30_000;
const MAX_REPLACEMENTS = 4;
/** A run with fewer would not win back the time that a snapshot takes to build. */
const WORKERS_FOR_SNAPSHOT = 4;

/** A run's workers between agents. Starting Node is most of a hand-off, so they start ahead of need and are used again. */
export class WorkerSupply {
  /** Its workers carry the mark of this run. */
  readonly run: string;
  readonly endings = new Endings();
  readonly #settings: Settings;
  readonly #snapshot: NodeSnapshot;
  readonly #idle: WorkerProcess[] = [];
  readonly #trim = setInterval(() => this.#endIdle(1), IDLE_MS).unref();
  #spareTimer?: NodeJS.Timeout;
  #spawned = 0;
  #alive = 0;
  #closed = false;

  constructor(run: string, settings: Settings, store: string) {
    this.run = run;
    this.#settings = settings;
    this.#snapshot = new NodeSnapshot(store, settings.toolEnv);
  }

  startFirst(): void {
    this.#addSpare({ sandbox: false, extensions: false, mcp: false }, 1);
  }

  take(): WorkerProcess {
    return this.#idle.pop() ?? this.#spawn();
  }

  /** Takes a worker that is as good as new, or ends it if enough are waiting. */
  async giveBack(worker: WorkerProcess): Promise<void> {
    const isWanted = !this.#closed && this.#idle.length <= this.#settings.limits.concurrency;
    if (isWanted && worker.peer.isOpen) this.#idle.push(worker);
    else await this.end(worker);
  }

  /**
   * The first agent's spare starts beside it. Later ones wait until no agent has started for a while. With more workers
   * than slots there is none: the next agent is then most likely to get the worker of one that ends.
   */
  planSpare(parts: LaterParts): void {
    const delayMs = this.#spareTimer ? SPARE_DELAY_MS : 0;
    clearTimeout(this.#spareTimer);
    this.#spareTimer = setTimeout(() => {
      if (this.#alive <= this.#settings.limits.concurrency) this.#addSpare(parts, 1);
    }, delayMs);
  }

  /** Call it while a worker that will not be used again is still at work, so that the next agent need not wait. */
  replace(parts: LaterParts): void {
    this.#addSpare(parts, Math.min(MAX_REPLACEMENTS, this.#settings.limits.concurrency));
  }

  end({ peer, child }: WorkerProcess): Promise<void> {
    peer.close();
    return this.endings.track(child.end());
  }

  async close(): Promise<void> {
    this.#closed = true;
    clearInterval(this.#trim);
    clearTimeout(this.#spareTimer);
    this.#endIdle(0);
    await Promise.all([this.endings.over(), this.#snapshot.close()]);
  }

  #addSpare(parts: LaterParts, maxIdle: number): void {
    if (this.#closed || this.#idle.length >= maxIdle) return;
    const worker = this.#spawn();
    worker.peer.notify("load", parts);
    // The last to start is the last to be ready.
    this.#idle.unshift(worker);
  }

  #spawn(): WorkerProcess {
    const { toolEnv } = this.#settings;
    const worker = spawnWorker(this.run, toolEnv, this.#snapshot.flags);
    if (++this.#spawned === WORKERS_FOR_SNAPSHOT) void this.#snapshot.build(this.run, toolEnv);
    this.#snapshot.discardAfterCrash(worker.child);
    this.#alive++;
    void worker.peer.closed.then(() => {
      this.#alive--;
      if (!this.#idle.includes(worker)) return;
      this.#idle.splice(this.#idle.indexOf(worker), 1);
      return this.end(worker);
    });
    return worker;
  }

  /** Ends those that would be taken last, down to `keep`. */
  #endIdle(keep: number): void {
    for (const { child } of this.#idle.splice(0, this.#idle.length - keep)) this.endings.track(child.kill());
  }
}
