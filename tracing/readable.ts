import { SpanKind, SpanStatusCode } from "@opentelemetry/api";
import { millisToHrTime } from "@opentelemetry/core";
import type { Resource } from "@opentelemetry/resources";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { SCOPE } from "./names.ts";
import type { SpanData } from "./spans.ts";

/** The shape that OpenTelemetry's encoders take. No tracer makes it, so it has the journal's ids and times. */
export function readableSpan(data: SpanData, resource: Resource): ReadableSpan {
  const context = { ...data.trace, spanId: data.spanId };
  const start = Date.parse(data.start);
  const end = Math.max(start, Date.parse(data.end)); // The clock may have been set back.
  return {
    name: data.name,
    kind: data.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
    spanContext: () => context,
    parentSpanContext: data.parentSpanId ? { ...context, spanId: data.parentSpanId } : data.outer,
    startTime: millisToHrTime(start),
    endTime: millisToHrTime(end),
    duration: millisToHrTime(end - start),
    status: data.error ? { code: SpanStatusCode.ERROR, message: data.error } : { code: SpanStatusCode.UNSET },
    attributes: data.attributes,
    links: data.links ?? [],
    events: data.events.map((event) => ({ ...event, time: millisToHrTime(Date.parse(event.time)) })),
    ended: true,
    resource,
    instrumentationScope: SCOPE,
    droppedAttributesCount: 0,
    droppedEventsCount: 0,
    droppedLinksCount: 0,
  };
}
