import { JsonMetricsSerializer, ProtobufMetricsSerializer } from "@opentelemetry/otlp-transformer";
import {
  AggregationTemporality,
  AggregationType,
  InstrumentType,
  MeterProvider,
  MetricReader,
  type ResourceMetrics,
} from "@opentelemetry/sdk-metrics";
import type { Event } from "../protocol/events.ts";
import type { Destination, MetricSettings } from "../protocol/telemetry/settings.ts";
import type { Channel, Collector } from "../system/collectors/collector.ts";
import { pause } from "../system/collectors/deadline.ts";
import { openChannel, sendWithRetries } from "../system/collectors/retry.ts";
import { messageOf } from "../system/errors.ts";
import { printForPeople } from "./console.ts";
import type { Outcome, Stretch } from "./live-spans.ts";
import { Meter } from "./metrics.ts";
import { INSTRUMENTS, SCOPE } from "./names.ts";
import { rejection } from "./tally.ts";

/** It is read by `push`, and does nothing by itself. */
class Reader extends MetricReader {
  protected async onShutdown() {}
  protected async onForceFlush() {}
}

/** Measures the events of one stretch and no others, so that no takeover counts anything a second time. */
export async function startMetrics(stretch: Stretch, settings: MetricSettings) {
  const pushed = settings.destinations.map((to) => ({ to, reader: readerFor(settings, to) }));
  const scraped = settings.prometheus
    ? new (await import("@opentelemetry/exporter-prometheus")).PrometheusExporter({
        ...settings.prometheus,
        preventServerStart: true,
      })
    : undefined;
  const readers = [...pushed.map(({ reader }) => reader), ...(scraped ? [scraped] : [])];
  const provider = new MeterProvider({ resource: stretch.resource, readers });
  const scope = provider.getMeter(SCOPE.name, SCOPE.version, SCOPE);
  const instruments = {
    tokens: scope.createHistogram(INSTRUMENTS.tokens.name, INSTRUMENTS.tokens),
    duration: scope.createHistogram(INSTRUMENTS.duration.name, INSTRUMENTS.duration),
    agents: scope.createUpDownCounter(INSTRUMENTS.agents.name, INSTRUMENTS.agents),
    recoveries: scope.createCounter(INSTRUMENTS.recoveries.name, INSTRUMENTS.recoveries),
  };
  const meter = new Meter();
  const served = scraped?.startServer().then(
    (): Outcome => {
      stretch.deadline.over.addEventListener("abort", () => void scraped.stopServer());
      return {};
    },
    (error): Outcome => ({ loss: `metrics were not served to Prometheus, since ${messageOf(error)}` }),
  );
  return {
    take(event: Event): void {
      for (const { of, value, attributes } of meter.take(event)) {
        const instrument = instruments[of];
        if ("record" in instrument) instrument.record(value, attributes);
        else instrument.add(value, attributes);
      }
    },
    outcomes: [...pushed.map(({ to, reader }) => push(stretch, settings, to, reader)), ...(served ? [served] : [])],
  };
}

function readerFor({ isDelta, isExponential }: MetricSettings, to: Destination): Reader {
  if (to === "console") return new Reader();
  return new Reader({
    aggregationTemporalitySelector: (type) =>
      isDelta && type !== InstrumentType.UP_DOWN_COUNTER
        ? AggregationTemporality.DELTA
        : AggregationTemporality.CUMULATIVE,
    aggregationSelector: (type) =>
      isExponential && type === InstrumentType.HISTOGRAM
        ? { type: AggregationType.EXPONENTIAL_HISTOGRAM }
        : { type: AggregationType.DEFAULT },
  });
}

async function push(stretch: Stretch, settings: MetricSettings, to: Destination, reader: Reader): Promise<Outcome> {
  if (to !== "console" && "error" in to) return { loss: `no metric was sent, since ${to.error}` };
  const { near } = stretch.deadline;
  let channel: Channel | undefined;
  let outcome: Outcome = {};
  try {
    for (let isLast = false; !isLast; ) {
      await pause(settings.intervalMs, near);
      isLast = near.aborted;
      const { resourceMetrics } = await reader.collect();
      if (resourceMetrics.scopeMetrics.length === 0) continue;
      if (to === "console") {
        for (const metric of resourceMetrics.scopeMetrics.flatMap(({ metrics }) => metrics)) printForPeople(metric);
        continue;
      }
      channel ??= await openChannel(to);
      const latest = await post(stretch, settings, channel, encode(to, resourceMetrics));
      // Totals that arrive make up for all that did not.
      if (!(settings.isDelta && outcome.loss)) outcome = latest;
    }
    return outcome;
  } finally {
    channel?.close();
  }
}

function encode({ protocol }: Collector, metrics: ResourceMetrics): Uint8Array {
  const serializer = protocol === "http/json" ? JsonMetricsSerializer : ProtobufMetricsSerializer;
  return serializer.serializeRequest(metrics) ?? new Uint8Array();
}

async function post({ deadline }: Stretch, settings: MetricSettings, channel: Channel, body: Uint8Array) {
  const answer = await sendWithRetries(channel, body, {
    deadline,
    // A total can arrive twice, but a delta would then count twice.
    limitMs: (last) => (settings.isDelta && last.kind === "unreached" && last.mayHaveArrived ? 0 : settings.retryMs),
  });
  if (answer.kind !== "taken") return { loss: `metrics may not have arrived, since ${answer.reason}` };
  if (answer.rejected > 0) return { loss: `some metrics did not arrive, since ${rejection(answer)}` };
  return { notes: answer.message ? [`The collector accepted metrics with a warning: "${answer.message}".`] : [] };
}
