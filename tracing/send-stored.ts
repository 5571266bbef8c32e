import { type Destination, exportSettings, type TraceSettings } from "../protocol/telemetry/settings.ts";
import type { EventSource } from "../state/event-source.ts";
import { Deadline } from "../system/collectors/deadline.ts";
import { newResource } from "../system/collectors/resource.ts";
import { messageOf, UsageError } from "../system/errors.ts";
import { Bookmark } from "./bookmark.ts";
import { type QueueOptions, SpanQueue } from "./span-queue.ts";
import type { SpanData } from "./spans.ts";
import { spansText, Tally } from "./tally.ts";

interface StoredExport {
  /** Where the run's bookmarks are. */
  folder: string;
  warn(message: string): void;
}

/** Exports every span of a stored run, whatever a sampler thinks, or rejects. Of a live run: those that have ended. */
export async function exportStored(
  view: EventSource,
  env: NodeJS.ProcessEnv,
  { folder, warn }: StoredExport,
): Promise<{ spans: number; traceId: string }> {
  // Metrics describe the present only.
  const { traces, whyNoTraces, warnings, resource } = exportSettings({ ...env, OTEL_METRICS_EXPORTER: "none" });
  for (const warning of warnings) warn(warning);
  if (!traces) throw new UsageError(whyNoTraces);
  const destinations = traces.destinations.map(checked);
  const source = { view, settings: traces, resource: newResource(resource) };
  const results = await Promise.allSettled(destinations.map((to) => sendAll(source, to, { folder, warn })));
  const [sent] = results.map((result) => {
    if (result.status === "rejected") throw result.reason;
    return result.value;
  });
  return sent ?? { spans: 0, traceId: "" };
}

function checked(destination: Destination) {
  if (destination !== "console" && "error" in destination) throw new UsageError(`${destination.error}.`);
  return destination;
}

/** One batch is under way at a time, so a run of any size takes the same memory. It stops at the first refusal. */
async function sendAll(
  source: Pick<QueueOptions, "view" | "resource"> & { settings: TraceSettings },
  to: ReturnType<typeof checked>,
  { folder, warn }: StoredExport,
) {
  const { view, settings } = source;
  const [tally, bookmark, deadline] = [new Tally(), new Bookmark(folder, to), new Deadline()];
  const markSampled = (span: SpanData) => Object.assign(span, { trace: { ...span.trace, traceFlags: 1 } });
  const queue = new SpanQueue(to, {
    ...source,
    retries: {
      deadline,
      // A collector that says it is busy will be back. One that cannot be reached may never have been there.
      limitMs: ({ kind }) => Math.min(settings.retryMs, kind === "busy" || to === "console" ? Infinity : to.timeoutMs),
    },
    isWanted: (span) => Boolean(markSampled(span)),
    onDelivery(delivery) {
      if (delivery.answer.kind !== "taken") throw new Error(delivery.answer.reason);
      tally.add(delivery);
    },
  });
  try {
    const wasLive = view.isSupervised();
    await queue.catchUp();
    // A later start then need not send these again.
    if (bookmark.tryHold() && bookmark.read().seq <= queue.position.seq) bookmark.write(queue.position);
    bookmark.release();
    if (!wasLive && !view.isSupervised())
      for (const span of queue.pairs.interruptAll()) await queue.add(markSampled(span));
    await queue.flush();
    if (tally.lost > 0) throw new Error(`${spansText(tally.lost)} did not arrive, since ${tally.reason}`);
    return { spans: tally.taken, traceId: queue.pairs.trace.traceId };
  } catch (error) {
    if (error instanceof UsageError) throw error;
    const how = tally.taken > 0 ? `was exported only in part, ${spansText(tally.taken)}` : "was not exported";
    throw new Error(`Run ${view.id} ${how}: ${messageOf(error)}. Check the collector and the OTEL_* variables.`);
  } finally {
    queue.close();
    for (const note of tally.notes) warn(note);
  }
}
