import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { hrTimeToMicroseconds } from "@opentelemetry/core";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";

/** Zipkin's JSON, version 2. It has no links, and of an event only the name. */
export function encodeZipkin(spans: ReadableSpan[]): Uint8Array {
  return Buffer.from(JSON.stringify(spans.map(zipkinSpan)));
}

function zipkinSpan(span: ReadableSpan) {
  const { traceId, spanId } = span.spanContext();
  const { status, resource } = span;
  const tags = {
    ...resource.attributes,
    ...span.attributes,
    "otel.status_code": status.code === SpanStatusCode.UNSET ? undefined : SpanStatusCode[status.code],
    error: status.code === SpanStatusCode.ERROR ? (status.message ?? "") : undefined,
    "otel.dropped_attributes_count": span.droppedAttributesCount || undefined,
    "otel.dropped_events_count": span.droppedEventsCount || undefined,
  };
  const microseconds = (time: ReadableSpan["startTime"]) => Math.round(hrTimeToMicroseconds(time));
  return {
    traceId,
    id: spanId,
    parentId: span.parentSpanContext?.spanId,
    name: span.name,
    kind: span.kind === SpanKind.INTERNAL ? undefined : SpanKind[span.kind],
    timestamp: microseconds(span.startTime),
    duration: microseconds(span.duration),
    localEndpoint: { serviceName: resource.attributes["service.name"] },
    tags: Object.fromEntries(
      Object.entries(tags).flatMap(([key, value]) => (value === undefined ? [] : [[key, String(value)]])),
    ),
    annotations: span.events.map(({ name, time }) => ({ timestamp: microseconds(time), value: name })),
  };
}
