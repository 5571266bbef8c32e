import { setImmediate } from "node:timers/promises";
import type { Resource } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import type { TraceSettings } from "../protocol/telemetry/settings.ts";
import type { EventSource } from "../state/event-source.ts";
import type { Collector } from "../system/collectors/collector.ts";
import { withinLimits } from "../system/collectors/limits.ts";
import { mayPass, type Retries } from "../system/collectors/retry.ts";
import { type Delivery, MAX_REQUEST_BYTES, openSpanSender, type SpanSender } from "../system/collectors/span-sender.ts";
import { BEGINNING, type Position } from "./bookmark.ts";
import { consoleSender } from "./console.ts";
import { readableSpan } from "./readable.ts";
import { type SpanData, SpanPairs } from "./spans.ts";

/** The supervisor shares this thread, so a long journal is read in slices. */
const EVENTS_A_SLICE = 500;
/** About what a key and its framing take in JSON. */
const ATTRIBUTE_BYTES = 60;

export interface QueueOptions {
  view: EventSource;
  settings: TraceSettings;
  resource: Resource;
  retries: Retries;
  /** Called for each ended span, in the journal's order. */
  isWanted(span: SpanData, position: Position): boolean;
  /** For each answer that is final, with where its spans ended. It may throw to stop the export. */
  onDelivery(delivery: Delivery, positions: Position[]): void;
}

/**
 * The spans of a journal on their way to one destination. The journal is the queue: while a batch waits for the
 * collector, nothing more is read, so nothing piles up in memory. It throws once the time for retries has run out.
 */
export class SpanQueue {
  readonly pairs: SpanPairs;
  /** The last event that was read. */
  position = BEGINNING;
  readonly #destination: Collector | "console";
  readonly #options: QueueOptions;
  #sender?: SpanSender;
  #spans: ReadableSpan[] = [];
  #positions: Position[] = [];
  #bytes = 0;

  constructor(destination: Collector | "console", options: QueueOptions) {
    this.#destination = destination;
    this.#options = options;
    this.pairs = new SpanPairs(options.settings.content);
  }

  /** Sends what has ended since the last call, up to the event `lastSeq()`. */
  async catchUp(lastSeq = () => Number.POSITIVE_INFINITY): Promise<void> {
    const { view, isWanted, retries } = this.#options;
    for (const event of view.read({ after: this.position.seq })) {
      if (event.seq > lastSeq()) break;
      this.position = { seq: event.seq, time: Math.max(this.position.time, Date.parse(event.time)) };
      const span = this.pairs.take(event);
      if (span && isWanted(span, this.position)) await this.add(span);
      if (event.seq % EVENTS_A_SLICE !== 0) continue;
      await setImmediate();
      if (retries.deadline.over.aborted) throw new Error("the time ran out");
    }
    await this.flush();
  }

  async add(data: SpanData): Promise<void> {
    const { resource, settings } = this.#options;
    const bytes = roughSize(data);
    if (this.#bytes + bytes > MAX_REQUEST_BYTES) await this.flush();
    this.#spans.push(withinLimits(readableSpan(data, resource), settings.limits));
    this.#positions.push(this.position);
    this.#bytes += bytes;
    if (this.#spans.length >= settings.batchSize) await this.flush();
  }

  async flush(): Promise<void> {
    const [spans, positions] = [this.#spans, this.#positions];
    [this.#spans, this.#positions, this.#bytes] = [[], [], 0];
    if (spans.length === 0) return;
    this.#sender ??= this.#destination === "console" ? consoleSender : await openSpanSender(this.#destination);
    for await (const delivery of this.#sender.send(spans, this.#options.retries)) {
      if (mayPass(delivery.answer)) throw new Error(delivery.answer.reason);
      this.#options.onDelivery(delivery, positions.splice(0, delivery.count));
    }
  }

  close(): void {
    this.#sender?.close();
  }
}

/** Enough to bound a batch's memory. The sender goes by the true size. */
function roughSize({ attributes, events }: SpanData): number {
  let bytes = 0;
  for (const of of [attributes, ...events.map((event) => event.attributes)])
    for (const value of Object.values(of)) if (value !== undefined) bytes += ATTRIBUTE_BYTES + String(value).length;
  return bytes;
}
