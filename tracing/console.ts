import { inspect } from "node:util";
import { hrTimeToMicroseconds } from "@opentelemetry/core";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { TAKEN } from "../system/collectors/collector.ts";
import type { SpanSender } from "../system/collectors/span-sender.ts";

/** Standard output is the answer's. `inspect` escapes what a terminal would act on. */
export function printForPeople(value: unknown): void {
  process.stderr.write(`${inspect(value, { depth: 5, maxStringLength: null, maxArrayLength: null })}\n`);
}

export const consoleSender: SpanSender = {
  async *send(spans) {
    for (const span of spans) printForPeople(shown(span));
    yield { count: spans.length, answer: TAKEN };
  },
  close() {},
};

function shown(span: ReadableSpan) {
  const { name, kind, parentSpanContext, instrumentationScope, attributes, status, events, links } = span;
  const { traceId, spanId: id } = span.spanContext();
  const [timestamp, duration] = [span.startTime, span.duration].map(hrTimeToMicroseconds);
  const source = { resource: { attributes: span.resource.attributes }, instrumentationScope };
  return {
    ...source,
    traceId,
    parentSpanContext,
    name,
    id,
    kind,
    timestamp,
    duration,
    attributes,
    status,
    events,
    links,
  };
}
