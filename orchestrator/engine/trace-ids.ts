import { randomBytes, randomUUID } from "node:crypto";
import { spanIn } from "../../protocol/telemetry/context.ts";
import type { TraceCarrier } from "../../protocol/trace-context.ts";

export { carrierFor } from "../../protocol/telemetry/context.ts";

/** Cut from a UUID, because Node draws their random bytes in bulk. */
export const newSpanId = () => randomUUID().slice(-17).replace("-", "");

/** The trace that a run joins, or else a new one. */
export const traceIdFor = (outer?: TraceCarrier) => spanIn(outer)?.traceId ?? randomBytes(16).toString("hex");
