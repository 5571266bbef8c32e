import { once } from "node:events";
import { getCompileCacheDir } from "node:module";
import { extname } from "node:path";
import { Worker } from "node:worker_threads";
import type { ExportSettings } from "../protocol/export-settings.ts";
import { messageOf } from "../system/errors.ts";
import type { Measurement } from "./metrics.ts";
import type { SpanData } from "./spans.ts";

/** To the thread. It answers each with the first thing that has gone wrong, if anything has. */
export type SdkMessage = { spans: SpanData[]; measurements: Measurement[] } | "close";

/** Collectors refuse a request of more than 4 MB by default, and a character may take three bytes. */
const CHARACTERS_A_BATCH = 1_000_000;

/**
 * OpenTelemetry's Node SDK, in a thread of its own. `NodeSDK` can only start by taking the global providers, reads
 * only `process.env`, prints to standard output and cannot cancel a request. A thread has its own globals, environment
 * and output, and can be ended. So a host program's OpenTelemetry is untouched, any number of runs can export at once,
 * and neither loading the SDK nor a hanging collector holds up a supervisor.
 */
export class Sdk {
  /** The first thing that went wrong. Later batches are still tried. */
  error?: string;
  readonly #thread: Worker;
  readonly #gone = new AbortController();
  readonly #batchSize: number;
  #spans: SpanData[] = [];
  #measurements: Measurement[] = [];
  #characters = 0;

  constructor({ traces, metrics, batchSize, sdkEnv }: ExportSettings) {
    this.#batchSize = batchSize;
    const file = new URL(`sdk-thread${extname(import.meta.url)}`, import.meta.url);
    const env = { NODE_COMPILE_CACHE: getCompileCacheDir() ?? "", ...sdkEnv }; // A thread does not inherit the cache.
    this.#thread = new Worker(file, { workerData: { traces, metrics }, env, execArgv: [], stdout: true });
    this.#thread.stdout.on("data", (text) => process.stderr.write(text)); // The console exporter's.
    this.#thread.on("error", (error) => this.abandon(messageOf(error)));
  }

  /** Waits for the collector whenever a batch is full. */
  async add(span: SpanData): Promise<void> {
    this.#spans.push(span);
    this.#characters += JSON.stringify(span).length;
    if (this.#spans.length >= this.#batchSize || this.#characters >= CHARACTERS_A_BATCH) await this.flush();
  }

  measure(measurements: Measurement[]): void {
    this.#measurements.push(...measurements);
  }

  async flush(): Promise<void> {
    const batch = { spans: this.#spans, measurements: this.#measurements };
    [this.#spans, this.#measurements, this.#characters] = [[], [], 0];
    if (batch.spans.length + batch.measurements.length > 0 || this.#gone.signal.aborted) await this.#message(batch);
  }

  /** Sends the last metrics, and lets the thread finish what it prints. */
  async close(): Promise<void> {
    await Promise.all([this.#message("close"), this.#next("exit")]);
  }

  /** Ends the thread with its sockets and timers. Whatever waits for it rejects with `reason`. */
  abandon(reason: string): void {
    this.#gone.abort(new Error(reason));
    void this.#thread.terminate();
  }

  async #message(message: SdkMessage): Promise<void> {
    this.#thread.postMessage(message);
    const [error] = await this.#next("message");
    this.error ??= error;
  }

  #next(event: "message" | "exit") {
    const { signal } = this.#gone;
    return once(this.#thread, event, { signal }).catch(() => Promise.reject(signal.reason));
  }
}
