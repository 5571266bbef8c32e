import type { JobEnd } from "../protocol/jobs.ts";
import type { Supervision } from "../protocol/supervision.ts";
import type { KnownProcess } from "../system/processes.ts";
import type { Peer } from "../system/rpc.ts";
import type { Jobs } from "./jobs/jobs.ts";

const STREAM_INTERVAL_MS = 50;
/** Watchers see only the end of a stream, so no more than this is sent in one interval. */
const STREAM_CHARACTERS = 16 * 1024;

/** The worker's side of the channel. */
export class Supervisor {
  readonly rpc: Peer<Supervision>["rpc"];
  /** Loaded with the agent's first job. */
  jobs?: Jobs;
  readonly #peer: Peer<Supervision>;
  readonly #onCommand: (command: KnownProcess) => void;
  readonly #unsent = { stream: new Map<string, string>(), streamJob: new Map<string, string>() };
  /** By span. An interrupt may come before the answer that names its span. */
  readonly #interruptions = new Map<string, AbortController>();
  #timer?: NodeJS.Timeout;

  constructor(peer: Peer<Supervision>, onCommand: (command: KnownProcess) => void) {
    this.rpc = peer.rpc.bind(peer);
    this.#peer = peer;
    this.#onCommand = onCommand;
  }

  /** Shows text to watchers, a few times a second however fast it comes. */
  stream(span: string, text: string, { isJob = false } = {}): void {
    const texts = this.#unsent[isJob ? "streamJob" : "stream"];
    this.#timer ??= setTimeout(() => this.#flush(), STREAM_INTERVAL_MS);
    const unsent = (texts.get(span) ?? "") + text;
    texts.set(span, unsent.length > STREAM_CHARACTERS ? unsent.slice(-STREAM_CHARACTERS) : unsent);
  }

  /** Forgets a span that has ended, and what it had still to show. */
  endSpan(span: string): void {
    this.#unsent.stream.delete(span);
    this.#interruptions.delete(span);
  }

  /** Aborts when a person interrupts this request or call. */
  interruptionOf(span: string): AbortSignal {
    return this.#controllerOf(span).signal;
  }

  interrupt(spans: string[]): void {
    for (const span of spans) this.#controllerOf(span).abort(new Error("A person interrupted this call"));
  }

  /** Not waited for: the channel keeps its order, and no later call is answered before this is in the journal. */
  endTool(ending: Parameters<Supervision["endTool"]>[0]): void {
    this.endSpan(ending.span);
    this.#peer.notify("endTool", ending);
  }

  endJob(end: JobEnd): void {
    this.#peer.notify("endJob", end);
  }

  own(command: KnownProcess): void {
    this.#onCommand(command);
    this.#peer.notify("processStarted", command);
  }

  warn(message: string, server?: string): void {
    this.#peer.notify("warn", { message, server });
  }

  #controllerOf(span: string): AbortController {
    const controller = this.#interruptions.get(span) ?? new AbortController();
    this.#interruptions.set(span, controller);
    return controller;
  }

  #flush(): void {
    for (const method of ["stream", "streamJob"] as const) {
      if (!this.#peer.congested)
        for (const [span, text] of this.#unsent[method]) this.#peer.notify(method, { span, text });
      this.#unsent[method].clear();
    }
    this.#timer = undefined;
  }
}
