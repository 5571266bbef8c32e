import { randomBytes, randomUUID } from "node:crypto";
import type { EventOf } from "../../protocol/events.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";

type Start = Pick<EventOf<"run.started">, "traceId" | "outer" | "sampled" | "propagators">;
type Surroundings = Pick<Start, "outer" | "propagators">;

let propagation: typeof import("../../protocol/telemetry/context.ts") | undefined;

const standsAlone = ({ outer = {}, propagators }: Surroundings) => !propagators && !Object.values(outer).some(Boolean);

/** Comes before the rest. Only a run within another trace, or with propagators, needs OpenTelemetry's packages. */
export async function loadPropagation(start: Surroundings): Promise<void> {
  if (!standsAlone(start)) propagation ??= await import("../../protocol/telemetry/context.ts");
}

/** Cut from a UUID, because Node draws their random bytes in bulk. */
export const newSpanId = () => randomUUID().slice(-17).replace("-", "");

/** The trace that a run joins, or else a new one. */
export const traceIdFor = (outer?: TraceCarrier) =>
  propagation?.spanIn(outer)?.traceId ?? randomBytes(16).toString("hex");

/** What another process needs to hang its own spans under this one. */
export const carrierFor = (start: Start, spanId: string): TraceCarrier =>
  propagation?.carrierFor(start, spanId) ?? {
    traceparent: `00-${start.traceId}-${spanId}-${start.sampled === false ? "00" : "01"}`,
  };
