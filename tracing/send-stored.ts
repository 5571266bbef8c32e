import type { ExportSettings } from "../protocol/export-settings.ts";
import type { EventSource } from "../state/event-source.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { Sdk } from "./sdk.ts";
import { type SpanData, SpanPairs } from "./spans.ts";

/** One batch is under way at a time, so a run of any size takes the same memory. It stops at the first failure. */
export async function sendStored(
  view: EventSource,
  settings: ExportSettings,
): Promise<{ spans: number; traceId: string }> {
  const sdk = new Sdk(settings);
  const pairs = new SpanPairs(settings.content);
  let spans = 0;
  try {
    for (const span of spansOf(view, pairs)) {
      await sdk.add(span);
      if (sdk.error) throw new Error(sdk.error);
      spans++;
    }
    await sdk.flush();
    if (!sdk.error) await sdk.close();
    if (sdk.error) throw new Error(sdk.error);
    return { spans, traceId: pairs.traceId };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    throw new Error(
      `Run ${view.id} was not exported: ${messageOf(error)}. Check the collector and the OTEL_* variables.`,
    );
  } finally {
    sdk.abandon("the export is over");
  }
}

function* spansOf(view: EventSource, pairs: SpanPairs): Iterable<SpanData> {
  const wasLive = view.isSupervised();
  for (const event of view.read()) {
    const span = pairs.take(event);
    if (span) yield span;
  }
  if (!wasLive && !view.isSupervised()) yield* pairs.interruptAll();
}
