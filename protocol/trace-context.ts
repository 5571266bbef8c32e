import { type Static, Type } from "typebox";

/** W3C trace context as it crosses a process boundary. These are the keys of an MCP call's `_meta`. */
export const TraceCarrier = Type.Partial(
  Type.Object({ traceparent: Type.String(), tracestate: Type.String(), baggage: Type.String() }),
);
export type TraceCarrier = Static<typeof TraceCarrier>;

export function carrierFromEnv(env: NodeJS.ProcessEnv): TraceCarrier {
  return { traceparent: env.TRACEPARENT, tracestate: env.TRACESTATE, baggage: env.BAGGAGE };
}

export function carrierToEnv({ traceparent, tracestate, baggage }: TraceCarrier): NodeJS.ProcessEnv {
  return { TRACEPARENT: traceparent, TRACESTATE: tracestate, BAGGAGE: baggage };
}
