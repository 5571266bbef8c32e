import type { Resource } from "@opentelemetry/resources";
import { isSampled, type Sampler } from "../protocol/telemetry/sampler.ts";
import type { Destination, TraceSettings } from "../protocol/telemetry/settings.ts";
import type { EventSource } from "../state/event-source.ts";
import type { Collector } from "../system/collectors/collector.ts";
import { type Deadline, pause } from "../system/collectors/deadline.ts";
import { messageOf } from "../system/errors.ts";
import { Bookmark, isWithin, type Position } from "./bookmark.ts";
import { SpanQueue } from "./span-queue.ts";
import { spansText, Tally } from "./tally.ts";

const POLL_MS = 25;
/** Longer than an earlier start may take over its last spans. After it, that start is taken to be frozen. */
const MAX_HOLD_WAIT_MS = 10_000;
/** A shorter outage is not worth a word while the run goes on. */
const OUTAGE_MS = 60_000;

/** The stretch of a journal that one holder of the run answers for, as far as it is known yet. */
export interface Stretch {
  view: EventSource;
  after: number;
  /** Infinite until it has ended. */
  lastSeq: number;
  /** How many spans have ended in it. */
  spans: number;
  deadline: Deadline;
  resource: Resource;
  sampler: Sampler;
  folder: string;
  /** For what goes wrong while the run goes on. */
  tell(message: string): void;
}

/** What did not arrive and why, and what else there is to say. */
export interface Outcome {
  loss?: string;
  /** Whether the bookmark has moved past some of those spans, so that no later start sends them. */
  isRejected?: boolean;
  notes?: string[];
}

/** Sends every span that this destination has not had, up to the stretch's end. So it takes over from any earlier start. */
export async function sendLiveSpans(stretch: Stretch, settings: TraceSettings, to: Destination): Promise<Outcome> {
  if (to !== "console" && "error" in to) return { loss: `no span was sent, since ${to.error}` };
  const bookmark = new Bookmark(stretch.folder, to);
  try {
    await hold(bookmark, stretch);
    return await sendAfter(bookmark, stretch, settings, to);
  } finally {
    bookmark.release();
  }
}

async function hold(bookmark: Bookmark, stretch: Stretch): Promise<void> {
  const { over } = stretch.deadline;
  for (const until = performance.now() + MAX_HOLD_WAIT_MS; !bookmark.tryHold(); await pause(POLL_MS, over))
    if (over.aborted || performance.now() > until || bookmark.read().seq >= stretch.lastSeq) return;
}

async function sendAfter(
  bookmark: Bookmark,
  stretch: Stretch,
  settings: TraceSettings,
  to: Collector | "console",
): Promise<Outcome> {
  const { view, after, deadline, resource, tell } = stretch;
  const had = bookmark.read();
  if (!had.gap && had.seq === stretch.lastSeq && stretch.lastSeq === after) return {}; // No need to read the journal.
  const tally = new Tally();
  /** Of the stretch's spans, those that need no more sending, and of earlier ones, those that do. */
  let [settled, earlier] = [0, 0];
  let hasToldOutage = false;
  let isKept: boolean | undefined;
  let [gap, isDenied, isRejected] = [had.gap, false, false];
  const hasHad = (position: Position) =>
    isWithin(position, had) && !(had.gap && position.seq > had.gap.from && position.seq <= had.gap.to);
  const queue: SpanQueue = new SpanQueue(to, {
    view,
    settings,
    resource,
    retries: {
      deadline,
      limitMs: () => Number.POSITIVE_INFINITY,
      onRetry({ reason }, ms) {
        if (ms < OUTAGE_MS || hasToldOutage) return;
        hasToldOutage = true;
        tell(`Spans have waited for a minute: ${reason}. Brood keeps trying for as long as the run goes on.`);
      },
    },
    isWanted({ trace, isAnothers }, position) {
      // An earlier start may have had no sampler, so the present one has a say too.
      isKept ??= isSampled(stretch.sampler, trace.traceId, queue.pairs.outer);
      const isWanted = isKept && !isAnothers && (trace.traceFlags & 1) === 1 && !hasHad(position);
      if (position.seq > after && !isWanted) settled++;
      if (position.seq <= after && isWanted) earlier++;
      return isWanted;
    },
    onDelivery(delivery, positions) {
      const lostBefore = tally.lost;
      tally.add(delivery);
      const own = positions.filter(({ seq }) => seq > after).length;
      [settled, earlier] = [settled + own, earlier - (positions.length - own)];
      const [first = had, last = had] = [positions[0], positions.at(-1)];
      if (delivery.answer.kind === "denied") {
        // What a wrong key or path kept out is left for a later start, which may have the right one.
        isDenied = true;
        gap = { from: Math.min(gap?.from ?? first.seq, first.seq - 1), to: Math.max(gap?.to ?? 0, last.seq) };
      } else {
        isRejected ||= tally.lost > lostBefore;
        if (gap && !isDenied) gap = last.seq < gap.to ? { ...gap, from: last.seq } : undefined;
        bookmark.write({ ...(isWithin(last, had) ? had : last), gap });
      }
      if (lostBefore === 0 && tally.lost > 0)
        tell(
          `${spansText(tally.lost)} did not arrive: ${tally.reason}. \`brood trace ${view.id}\` sends the trace again.`,
        );
    },
  });

  try {
    for (let isLast = false; !isLast; await pause(Math.max(settings.delayMs, POLL_MS), deadline.near)) {
      isLast = deadline.near.aborted;
      await queue.catchUp(() => stretch.lastSeq);
    }
    const loss = tally.lost > 0 ? `${spansText(tally.lost)} did not arrive, since ${tally.reason}` : undefined;
    return { loss, isRejected, notes: tally.notes };
  } catch (error) {
    // A journal that cannot be read stops this before the stretch has ended, and the count would be short.
    if (!deadline.near.aborted) return { loss: `spans stopped being sent, since ${messageOf(error)}` };
    const unsent = Math.max(0, stretch.spans - settled) + earlier;
    const count = `${queue.position.seq < after ? "at least " : ""}${spansText(unsent)}`;
    const losses = [
      ...(tally.lost > 0 ? [`${spansText(tally.lost)} did not arrive, since ${tally.reason}`] : []),
      `${count} may not have arrived, since ${messageOf(error)}`,
    ];
    return { loss: losses.join("; "), isRejected, notes: tally.notes };
  } finally {
    queue.close();
  }
}
