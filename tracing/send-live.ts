import type { Event } from "../protocol/events.ts";
import type { ExportSettings } from "../protocol/telemetry/settings.ts";
import type { EventSource } from "../state/event-source.ts";
import { Deadline } from "../system/collectors/deadline.ts";
import { newResource } from "../system/collectors/resource.ts";
import { messageOf } from "../system/errors.ts";
import { type Outcome, type Stretch, sendLiveSpans } from "./live-spans.ts";

/** A run's exit may be delayed by five seconds, and closing the connections takes a little of them. */
const GRACE_MS = 4500;
const SPAN_ENDS: Event["type"][] = ["run.ended", "attempt.ended", "model.ended", "tool.ended"];

export interface LiveExport {
  /** The last event before those that the caller answers for. */
  after: number;
  /** Their last. Default: the end of the start that begins there. */
  upTo?: number;
  /** Where the run's bookmarks are. */
  folder: string;
  /** For what goes wrong while the run goes on. */
  tell?(message: string): void;
  /** How long after the last event it gives up. */
  graceMs?: number;
  /** Makes it give up sooner. */
  signal?: AbortSignal;
  /** Whether another export follows this one, and so has the last word on the spans that are still unsent. */
  isFollowed?: boolean;
  /** Gets a sentence on the spans that a later export can still send, and one on those that it will not. */
  onEnd?(lost: { unsent?: string; rejected?: string }): Promise<void>;
}

/** Resolves to a warning, if there is anything to say. */
export async function sendLive(view: EventSource, settings: ExportSettings, given: LiveExport) {
  const { after, upTo, folder, tell = () => {}, graceMs = GRACE_MS } = given;
  const { traces, sampler } = settings;
  const deadline = new Deadline();
  given.signal?.addEventListener("abort", () => deadline.end());
  const [lastSeq, resource] = [upTo ?? Number.POSITIVE_INFINITY, newResource(settings.resource)];
  const stretch: Stretch = { view, after, lastSeq, spans: 0, deadline, resource, sampler, folder, tell };
  const failed = (error: unknown): Outcome => ({ loss: messageOf(error) });
  try {
    const metrics =
      settings.metrics && (await (await import("./live-metrics.ts")).startMetrics(stretch, settings.metrics));
    const watched = watch(stretch, (event) => metrics?.take(event))
      .then((): Outcome => ({}), failed)
      .finally(() => deadline.setIn(graceMs));
    const [ofSpans, others] = await Promise.all([
      Promise.all(traces?.destinations.map((to) => sendLiveSpans(stretch, traces, to).catch(failed)) ?? []),
      Promise.all([watched, ...(metrics?.outcomes ?? []).map((outcome) => outcome.catch(failed))]),
    ]);
    const [rejected, unsent] = [ofSpans.filter((each) => each.isRejected), ofSpans.filter((each) => !each.isRejected)];
    if (traces)
      await given.onEnd?.({ unsent: describeLoss(view.id, unsent), rejected: describeLoss(view.id, rejected) });
    const notes = new Set([...ofSpans, ...others].flatMap(({ notes }) => notes ?? []));
    const loss = describeLoss(view.id, given.isFollowed ? rejected : ofSpans, others);
    return [loss, ...notes].filter(Boolean).join(" ") || undefined;
  } finally {
    deadline.end();
  }
}

function describeLoss(run: string, ofSpans: Outcome[], others: Outcome[] = []): string | undefined {
  const losses = new Set([...ofSpans, ...others].flatMap(({ loss }) => loss?.replace(/\.$/, "") ?? []));
  if (losses.size === 0) return undefined;
  const remedy = ofSpans.some(({ loss }) => loss) ? ` \`brood trace ${run}\` sends the trace again.` : "";
  return `The export to OpenTelemetry is incomplete: ${[...losses].join("; ")}.${remedy}`;
}

/** Follows the stretch to its end, however far the sending lags. */
async function watch(stretch: Stretch, onEvent: (event: Event) => void): Promise<void> {
  const { view, after, deadline } = stretch;
  const isOpen = !Number.isFinite(stretch.lastSeq);
  let [seq, span] = [after, ""];
  for await (const events of isOpen ? view.follow({ after, signal: deadline.over }) : [view.read({ after })]) {
    for (const event of events) {
      if (event.seq > stretch.lastSeq) return;
      seq = event.seq;
      onEvent(event);
      if (SPAN_ENDS.includes(event.type)) stretch.spans++;
      // On its way, a resume may write the end of a dead supervisor's start, and a whole start that only ends agents.
      if (event.type === "run.started" && !event.offline) span ||= event.span;
      if (!isOpen || event.type !== "run.ended" || event.span !== span) continue;
      stretch.lastSeq = seq;
      return;
    }
  }
  stretch.lastSeq = seq;
}
