import {
  context,
  DiagLogLevel,
  diag,
  type ProxyTracerProvider,
  propagation,
  ROOT_CONTEXT,
  type TracerProvider,
  trace,
} from "@opentelemetry/api";
import { NodeSDK } from "@opentelemetry/sdk-node";
import type { Hooks } from "../hooks.ts";

/** Exports the spans that an extension's own code makes. Brood's spans come from the journal, not from here. */
export function startSpans(
  sdkEnv: NodeJS.ProcessEnv,
): { inTrace: Hooks["inTrace"]; close(): Promise<void> } | undefined {
  let isMisconfigured = false;
  const complain = () => {
    isMisconfigured = true;
  };
  const ignore = () => {};
  diag.setLogger({ error: complain, warn: complain, info: ignore, debug: ignore, verbose: ignore }, DiagLogLevel.WARN);

  const sdk = startSdk(sdkEnv);
  // After a wrong variable the SDK would send to its default address. The supervisor warns of that variable.
  if (isMisconfigured) return void trace.disable();

  const provider: TracerProvider & { forceFlush?(): Promise<void> } = (
    trace.getTracerProvider() as ProxyTracerProvider
  ).getDelegate();
  const flushes = new Set<Promise<unknown>>();
  const flush = () => {
    const flushing: Promise<unknown> = Promise.allSettled([provider.forceFlush?.()]).then(() =>
      flushes.delete(flushing),
    );
    flushes.add(flushing);
  };
  return {
    // A worker can be ended at any moment, so spans do not wait for a batch to fill.
    inTrace: (carrier, work) => context.with(propagation.extract(ROOT_CONTEXT, carrier), work).finally(flush),
    close: async () => void (await Promise.allSettled([...flushes, sdk.shutdown()])),
  };
}

/** The SDK reads its settings from the environment, which the agent's commands must find as it was. */
function startSdk(sdkEnv: NodeJS.ProcessEnv): NodeSDK {
  const { env } = process;
  // Here the SDK fills its own batches, so it needs its usual room to queue.
  process.env = { ...sdkEnv, OTEL_BSP_MAX_QUEUE_SIZE: env.OTEL_BSP_MAX_QUEUE_SIZE };
  try {
    const sdk = new NodeSDK({ logRecordProcessors: [], metricReaders: [] });
    sdk.start();
    return sdk;
  } finally {
    process.env = env;
  }
}
