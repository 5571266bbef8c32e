import {
  defaultTextMapGetter,
  ROOT_CONTEXT,
  type SpanContext,
  SpanKind,
  SpanStatusCode,
  type Tracer,
  trace,
} from "@opentelemetry/api";
import { W3CTraceContextPropagator } from "@opentelemetry/core";
import type { SpanData } from "./spans.ts";

let current = { traceId: "", spanId: "" };
/** The sampler's verdict on the run. A thread serves one run, and so one trace. */
let root: SpanContext | undefined;

/** Makes the SDK give a span the ids that the journal chose for it. */
export const journalIds = { generateTraceId: () => current.traceId, generateSpanId: () => current.spanId };

/** Starts and ends a span of the SDK, with the ids and times of the journal. */
export function replay(tracer: Tracer, data: SpanData): void {
  current = data;
  const kind = data.isClient ? SpanKind.CLIENT : SpanKind.INTERNAL;
  const options = { kind, startTime: new Date(data.start), attributes: data.attributes };
  const span = tracer.startSpan(data.name, options, parentOf(tracer, data));
  for (const { name, attributes, time } of data.events) span.addEvent(name, attributes, new Date(time));
  if (data.error) span.setStatus({ code: SpanStatusCode.ERROR, message: data.error });
  span.end(new Date(data.end));
}

function parentOf(tracer: Tracer, { outer = {}, parentSpanId }: SpanData) {
  const around = () => new W3CTraceContextPropagator().extract(ROOT_CONTEXT, outer, defaultTextMapGetter);
  if (!parentSpanId) return around();
  // Children end before the root, yet must follow the sampler's verdict on it. A root that is never ended asks for that.
  root ??= tracer.startSpan("root", {}, around()).spanContext();
  return trace.setSpanContext(ROOT_CONTEXT, { ...root, spanId: parentSpanId });
}
