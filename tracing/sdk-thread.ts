import { format } from "node:util";
import { parentPort, workerData } from "node:worker_threads";
import { DiagLogLevel, diag, metrics, type ProxyTracerProvider, type TracerProvider, trace } from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import { clipLine } from "../system/text/clip.ts";
import { INSTRUMENTS } from "./names.ts";
import { journalIds, replay } from "./replay.ts";
import type { SdkMessage } from "./sdk.ts";

// The entry of the thread that `sdk.ts` starts. The globals that are set here are this thread's own.

let error: string | undefined;

// A wrong variable, spans that a collector rejects and a failed export of metrics are told only to the SDK's log.
const complain = (...parts: unknown[]) => {
  error ??= clipLine(format(...parts), 300);
};
const ignore = () => {};
diag.setLogger({ error: complain, warn: complain, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);

const sdk = new NodeSDK({
  idGenerator: journalIds,
  spanLimits: { eventCountLimit: Number.POSITIVE_INFINITY }, // Every recovery is kept.
  logRecordProcessors: [],
  ...(!workerData.traces && { spanProcessors: [] }),
  ...(!workerData.metrics && { metricReaders: [] }),
});
sdk.start();

// After a wrong variable the SDK falls back to its default address, where the user never meant anything to go.
if (error) throw new Error(error);

const tracer = trace.getTracer("brood");
const provider: TracerProvider & { forceFlush?(): Promise<void> } = (
  trace.getTracerProvider() as ProxyTracerProvider
).getDelegate();

const meter = metrics.getMeter("brood");
const tokens = meter.createHistogram(INSTRUMENTS.tokens.name, INSTRUMENTS.tokens);
const duration = meter.createHistogram(INSTRUMENTS.duration.name, INSTRUMENTS.duration);
const agents = meter.createUpDownCounter(INSTRUMENTS.agents.name, INSTRUMENTS.agents);
const recoveries = meter.createCounter(INSTRUMENTS.recoveries.name, INSTRUMENTS.recoveries);
const instruments = { tokens, duration, agents, recoveries };

parentPort?.on("message", async (message: SdkMessage) => {
  await carryOut(message).catch((failure) => complain(describe(failure)));
  parentPort?.postMessage(error);
  if (message === "close") parentPort?.close();
});

async function carryOut(message: SdkMessage): Promise<void> {
  if (message === "close") return sdk.shutdown();
  for (const { of, value, attributes } of message.measurements) {
    const instrument = instruments[of];
    if ("record" in instrument) instrument.record(value, attributes);
    else instrument.add(value, attributes);
  }
  const earlier = error;
  for (const span of message.spans) replay(tracer, span);
  error = earlier; // The SDK remarks on a clock that was set back and on the user's own limits, but keeps the span.
  await provider.forceFlush?.();
}

/** A flush rejects with a list, and a refused connection to `localhost` is an error for each of its addresses. */
function describe(failure: unknown): string {
  if (Array.isArray(failure)) return describe(failure[0]);
  if (failure instanceof AggregateError) return describe(failure.errors);
  if (!(failure instanceof Error)) return String(failure);
  const isAnswer = failure.name === "OTLPExporterError" && "code" in failure && failure.code;
  return isAnswer ? `the collector answered ${failure.code} ${failure.message}` : failure.message;
}
