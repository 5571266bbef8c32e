import { setImmediate, setTimeout } from "node:timers/promises";
import type { ExportSettings } from "../protocol/export-settings.ts";
import type { EventSource } from "../state/event-source.ts";
import { messageOf } from "../system/errors.ts";
import { Meter } from "./metrics.ts";
import { Sdk } from "./sdk.ts";
import { SpanPairs } from "./spans.ts";

/** The supervisor shares this thread, so a long journal is read in slices. */
const EVENTS_A_SLICE = 500;

/**
 * Resolves to the first thing that went wrong. The journal is the queue: a slow collector makes the reader lag,
 * and nothing piles up in memory.
 */
export async function sendLive(
  view: EventSource,
  { after, upTo }: { after: number; upTo?: number },
  settings: ExportSettings,
  graceMs: number,
): Promise<string | undefined> {
  const sdk = new Sdk(settings);
  const [ended, done] = [new AbortController(), new AbortController()];
  const pairs = new SpanPairs(settings.content);
  const meter = new Meter();
  let seq = 0;
  let lastSeq = Number.POSITIVE_INFINITY;

  async function catchUp(): Promise<void> {
    for (const event of view.read({ after: seq })) {
      if (event.seq > lastSeq) break; // A later resume exports its own spans.
      seq = event.seq;
      // Earlier events are read for the spans that a dead supervisor left open. What had ended was its to export.
      const span = pairs.take(event);
      if (seq > after && settings.metrics) sdk.measure(meter.take(event));
      if (seq > after && settings.traces && span) await sdk.add(span);
      if (seq % EVENTS_A_SLICE === 0) await setImmediate();
    }
    await sdk.flush();
  }

  async function keepDeadline(): Promise<void> {
    lastSeq = upTo ?? (await lastEventOfStart(view, after, done.signal));
    ended.abort();
    await setTimeout(graceMs, undefined, { signal: done.signal });
    sdk.abandon("the collector is down or did not answer in time");
  }

  keepDeadline().catch((error) => sdk.abandon(messageOf(error)));
  try {
    while (!ended.signal.aborted) {
      await catchUp();
      await setTimeout(settings.delayMs, undefined, { signal: ended.signal }).catch(() => {});
    }
    await catchUp();
    await sdk.close();
    return sdk.error;
  } catch (error) {
    return sdk.error ?? messageOf(error);
  } finally {
    done.abort();
    sdk.abandon("the export is over");
  }
}

/** The `seq` of this start's end, which is not the end that it may write for a dead supervisor's start. */
async function lastEventOfStart(view: EventSource, after: number, signal: AbortSignal): Promise<number> {
  let span: string | undefined;
  let seq = after;
  for await (const events of view.follow({ after, signal })) {
    for (const event of events) {
      seq = event.seq;
      if (event.type === "run.started") span ??= event.span;
      if (event.type === "run.ended" && event.span === span) return seq;
    }
  }
  return seq;
}
