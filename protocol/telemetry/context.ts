import { defaultTextMapGetter, defaultTextMapSetter, ROOT_CONTEXT, type SpanContext, trace } from "@opentelemetry/api";
import { CompositePropagator, W3CBaggagePropagator, W3CTraceContextPropagator } from "@opentelemetry/core";
import type { EventOf } from "../events.ts";
import type { TraceCarrier } from "../trace-context.ts";

type Start = Pick<EventOf<"run.started">, "traceId" | "outer" | "sampled" | "propagators">;

const w3c = new CompositePropagator({ propagators: [new W3CTraceContextPropagator(), new W3CBaggagePropagator()] });

export const contextIn = (carrier: TraceCarrier = {}) => w3c.extract(ROOT_CONTEXT, carrier, defaultTextMapGetter);

export const spanIn = (carrier?: TraceCarrier) => trace.getSpanContext(contextIn(carrier));

/** What all the spans of a start have in common. A start that had no sampler follows the span around it. */
export function traceOf({ traceId, outer, sampled }: Start): Omit<SpanContext, "spanId"> {
  const { traceFlags = 1, traceState } = spanIn(outer) ?? {};
  return { traceId, traceState, traceFlags: sampled === undefined ? traceFlags : (traceFlags & ~1) | Number(sampled) };
}

/** What another process needs to hang its own spans under this one. The verdict, the state and the baggage go along. */
export function carrierFor(start: Start, spanId: string): TraceCarrier {
  const { propagators = ["tracecontext", "baggage"] } = start;
  if (propagators.includes("none")) return {};
  const carrier: TraceCarrier = {};
  w3c.inject(
    trace.setSpanContext(contextIn(start.outer), { ...traceOf(start), spanId }),
    carrier,
    defaultTextMapSetter,
  );
  // W3C's is the only format that a call can carry, so it stands in for any other.
  if (propagators.every((name) => name === "baggage")) return { baggage: carrier.baggage };
  if (!propagators.includes("baggage")) delete carrier.baggage;
  return carrier;
}
