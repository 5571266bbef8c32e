import type { Supervision } from "../protocol/supervision.ts";
import type { KnownProcess } from "../system/processes.ts";
import type { Peer } from "../system/rpc.ts";

const STREAM_INTERVAL_MS = 50;
/** Watchers see only the end of a stream, so no more than this is sent in one interval. */
const STREAM_CHARACTERS = 16 * 1024;

/** The worker's side of the channel. */
export class Supervisor {
  readonly rpc: Peer<Supervision>["rpc"];
  readonly #peer: Peer<Supervision>;
  readonly #onCommand: (command: KnownProcess) => void;
  readonly #unsent = new Map<string, string>();
  #timer?: NodeJS.Timeout;

  constructor(peer: Peer<Supervision>, onCommand: (command: KnownProcess) => void) {
    this.rpc = peer.rpc.bind(peer);
    this.#peer = peer;
    this.#onCommand = onCommand;
  }

  /** Shows text to watchers, a few times a second however fast it comes. */
  stream(span: string, text: string): void {
    this.#timer ??= setTimeout(() => this.#flush(), STREAM_INTERVAL_MS);
    const unsent = (this.#unsent.get(span) ?? "") + text;
    this.#unsent.set(span, unsent.length > STREAM_CHARACTERS ? unsent.slice(-STREAM_CHARACTERS) : unsent);
  }

  /** Drops what a span that has ended had still to show. */
  endStream(span: string): void {
    this.#unsent.delete(span);
  }

  /** Not waited for: the channel keeps its order, and no later call is answered before this is in the journal. */
  endTool(ending: Parameters<Supervision["endTool"]>[0]): void {
    this.endStream(ending.span);
    this.#peer.notify("endTool", ending);
  }

  own(command: KnownProcess): void {
    this.#onCommand(command);
    this.#peer.notify("processStarted", command);
  }

  warn(message: string, server?: string): void {
    this.#peer.notify("warn", { message, server });
  }

  #flush(): void {
    if (!this.#peer.congested) for (const [span, text] of this.#unsent) this.#peer.notify("stream", { span, text });
    this.#unsent.clear();
    this.#timer = undefined;
  }
}
