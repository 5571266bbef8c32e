import { defaultTextMapGetter, ROOT_CONTEXT, SpanKind, SpanStatusCode, type Tracer, trace } from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import type { TraceCarrier } from "../protocol/trace-context.ts";
import type { SpanData } from "./spans.ts";

let current = { traceId: "", spanId: "" };

/** Makes the SDK give a span the ids that the journal chose for it. */
export const journalIds = { generateTraceId: () => current.traceId, generateSpanId: () => current.spanId };

/** Starts and ends a span of the SDK, with the ids and times of the journal. */
export function replay(tracer: Tracer, data: SpanData): void {
  current = data;
  const linked = trace.getSpanContext(contextOf(data.link));
  const span = tracer.startSpan(
    data.name,
    {
      kind: data.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL,
      startTime: new Date(data.start),
      attributes: data.attributes,
      links: linked ? [{ context: linked }] : [],
    },
    parentOf(tracer, data),
  );
  for (const { name, attributes, time } of data.events) span.addEvent(name, attributes, new Date(time));
  if (data.error) span.setStatus({ code: SpanStatusCode.ERROR, message: data.error });
  span.end(new Date(data.end));
}

function parentOf(tracer: Tracer, { outer, parentSpanId }: SpanData) {
  if (!parentSpanId) return contextOf(outer);
  // Children end before the root, yet must follow the sampler's verdict on it. A root that is never ended asks for that.
  const root = tracer.startSpan("root", {}, contextOf(outer)).spanContext();
  return trace.setSpanContext(ROOT_CONTEXT, { ...root, spanId: parentSpanId });
}

function contextOf(carrier: TraceCarrier = {}) {
  return new W3CTraceContextPropagator().extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);
}
