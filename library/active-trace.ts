import { type ContextManager, defaultTextMapSetter } from "@opentelemetry/api";
import { W3CBaggagePropagator, W3CTraceContextPropagator } from "@opentelemetry/core";
import type { TraceCarrier } from "../protocol/trace-context.ts";

const REGISTRY = Symbol.for("opentelemetry.js.api.1");

/**
 * The program's active span, if it has one. `context.active()` would not do: it ignores a context manager that was
 * registered through an older minor version of the API than ours, and the program chooses its own version.
 */
export function activeTrace(): TraceCarrier | undefined {
  const context = (globalThis as { [REGISTRY]?: { context?: ContextManager } })[REGISTRY]?.context?.active();
  if (!context) return undefined;
  const carrier: TraceCarrier = {};
  for (const propagator of [new W3CTraceContextPropagator(), new W3CBaggagePropagator()])
    propagator.inject(context, carrier, defaultTextMapSetter);
  return carrier.traceparent ? carrier : undefined;
}
