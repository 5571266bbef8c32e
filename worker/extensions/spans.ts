import { context, propagation, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  CompositePropagator,
  ExportResultCode,
  W3CBaggagePropagator,
  W3CTraceContextPropagator,
} from "@opentelemetry/core";
import { B3InjectEncoding, B3Propagator } from "@opentelemetry/propagator-b3";
import {
  AlwaysOffSampler,
  AlwaysOnSampler,
  BatchSpanProcessor,
  ParentBasedSampler,
  type ReadableSpan,
  type SpanExporter,
  TracerProvider,
} from "@opentelemetry/sdk-trace";
import { contextIn, spanIn } from "../../protocol/telemetry/context.ts";
import type { ExportSettings, TraceSettings } from "../../protocol/telemetry/settings.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";
import type { Collector } from "../../system/collectors/collector.ts";
import { Deadline } from "../../system/collectors/deadline.ts";
import { newResource } from "../../system/collectors/resource.ts";
import type { Retries } from "../../system/collectors/retry.ts";
import { openSpanSender } from "../../system/collectors/span-sender.ts";
import type { Hooks } from "../hooks.ts";

/** How long an agent's end waits for a collector. */
const GRACE_MS = 1000;

const PROPAGATORS = {
  tracecontext: () => new W3CTraceContextPropagator(),
  baggage: () => new W3CBaggagePropagator(),
  b3: () => new B3Propagator(),
  b3multi: () => new B3Propagator({ injectEncoding: B3InjectEncoding.MULTI_HEADER }),
};

/** Exports the spans that an extension's own code makes. Brood's spans come from the journal, not from here. */
export function startSpans(
  { resource, propagators: names = ["tracecontext", "baggage"] }: ExportSettings,
  { destinations, limits, batchSize, queueSize, delayMs, retryMs }: TraceSettings,
  { agent, warn }: { agent: TraceCarrier; warn(message: string): void },
): { inTrace: Hooks["inTrace"]; close(): Promise<void> } {
  const deadline = new Deadline();
  const retries = { deadline, limitMs: () => retryMs };
  // What an extension prints is dropped, and the supervisor warns of a wrong address.
  const collectors = destinations.filter((to) => to !== "console" && "url" in to);
  const batches = { maxExportBatchSize: batchSize, maxQueueSize: queueSize, scheduledDelayMillis: delayMs };
  const isSampled = ((spanIn(agent)?.traceFlags ?? 1) & 1) === 1;
  const provider = new TracerProvider({
    resource: newResource(resource),
    sampler: new ParentBasedSampler({ root: isSampled ? new AlwaysOnSampler() : new AlwaysOffSampler() }),
    spanLimits: limits,
    spanProcessors: collectors.map(
      (to) => new BatchSpanProcessor({ ...batches, exporter: exporterTo(to, retries, warn) }),
    ),
  });
  const propagators = names.includes("none")
    ? []
    : names.flatMap((name) => (name === "none" ? [] : PROPAGATORS[name]()));
  trace.setGlobalTracerProvider(provider);
  context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  propagation.setGlobalPropagator(new CompositePropagator({ propagators }));

  const flushes = new Set<Promise<unknown>>();
  const flush = () => {
    const flushing: Promise<unknown> = Promise.allSettled([provider.forceFlush()]).then(() => flushes.delete(flushing));
    flushes.add(flushing);
  };
  return {
    // A worker can be ended at any moment, so spans do not wait for a batch to fill.
    inTrace: (carrier, work) => context.with(contextIn(carrier), work).finally(flush),
    async close() {
      deadline.setIn(GRACE_MS);
      await Promise.allSettled([...flushes, provider.shutdown()]);
      deadline.end();
    },
  };
}

function exporterTo(collector: Collector, retries: Retries, warn: (message: string) => void): SpanExporter {
  const opened = openSpanSender(collector);
  async function send(spans: ReadableSpan[]): Promise<void> {
    for await (const { answer } of (await opened).send(spans, retries)) {
      const reason = answer.kind !== "taken" ? answer.reason : answer.rejected > 0 && "the collector rejected them";
      if (reason) warn(`Spans that an extension made may not have arrived: ${reason}.`);
    }
  }
  return {
    export: (spans, done) =>
      void send(spans).then(
        () => done({ code: ExportResultCode.SUCCESS }),
        (error) => done({ code: ExportResultCode.FAILED, error }),
      ),
    shutdown: async () => {}, // Its connection ends with the worker.
  };
}
