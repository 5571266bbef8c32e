import { randomBytes, randomUUID } from "node:crypto";
import { defaultTextMapGetter, defaultTextMapSetter, ROOT_CONTEXT, TraceFlags, trace } from "@opentelemetry/api";
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from "@opentelemetry/core";
import type { EventOf } from "../../protocol/events.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";

const w3c = new CompositePropagator({ propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()] });

/** Cut from a UUID, because Node draws their random bytes in bulk. */
export const newSpanId = () => randomUUID().slice(-17).replace("-", "");

/** The trace that a run joins, or else a new one. */
export function traceIdFor(outer: TraceCarrier = {}): string {
  return (
    trace.getSpanContext(w3c.extract(ROOT_CONTEXT, outer, defaultTextMapGetter))?.traceId ??
    randomBytes(16).toString("hex")
  );
}

/** What another process needs to hang its own spans under this one. The outer sampling, state and baggage go along. */
export function carrierFor({ traceId, outer = {} }: EventOf<"run.started">, spanId: string): TraceCarrier {
  const context = w3c.extract(ROOT_CONTEXT, outer, defaultTextMapGetter);
  const span = { traceFlags: TraceFlags.SAMPLED, ...trace.getSpanContext(context), traceId, spanId };
  const carrier: TraceCarrier = {};
  w3c.inject(trace.setSpanContext(context, span), carrier, defaultTextMapSetter);
  return carrier;
}
