import type { Event, EventOf } from "../../protocol/events.ts";
import { addUsage, NO_USAGE, UNKNOWN_USAGE, type Usage } from "../../protocol/usage.ts";
import { advance } from "../../state/fold.ts";
import type { RunState } from "../../state/state.ts";
import { emptyTimeline, extendTimeline, type Timeline } from "../../state/timeline.ts";
import { type ChangedFiles, noteChanges } from "./files.ts";

/** All that the report says above the conversations. */
export interface Digest {
  run: RunState;
  timeline: Timeline;
  /** Each start or resume, up to its last event. */
  stretches: { start: number; end: number }[];
  models: Map<string, { requests: number; failed: number; usage: Usage }>;
  recoveries: EventOf<"recovery">[];
  warnings: Set<string>;
  files: ChangedFiles;
}

export function digestOf(events: Iterable<Event>): Digest {
  let run: RunState | undefined;
  const digest: Omit<Digest, "run"> = {
    timeline: emptyTimeline(),
    stretches: [],
    models: new Map(),
    recoveries: [],
    warnings: new Set(),
    files: new Map(),
  };
  for (const event of events) {
    if (run) noteChanges(digest.files, run, event); // Before the fold forgets an ended call's arguments.
    const stretch = digest.stretches.at(-1);
    if (stretch && !run?.ended && showsLife(event)) stretch.end = Math.max(stretch.end, Date.parse(event.time));
    run = advance(run, event);
    extendTimeline(digest.timeline, run, event);
    if (event.type === "run.started") digest.stretches.push({ start: run.lastEventAt, end: run.lastEventAt });
    if (event.type === "model.ended") countRequest(digest.models, event);
    if (event.type === "recovery") digest.recoveries.push(event);
    if (event.type === "warning") digest.warnings.add(event.message);
  }
  if (!run) throw new Error("the journal is empty");
  return { ...digest, run };
}

/** The ends of what a dead supervisor left open are written by the next one, perhaps days later. */
function showsLife(event: Event): boolean {
  if (event.type === "run.ended") return event.cause !== "crash" || event.status !== "suspended";
  return event.type !== "run.started" && !("status" in event && event.status === "interrupted");
}

function countRequest(models: Digest["models"], { model, status, usage, reply }: EventOf<"model.ended">): void {
  const sum = models.get(model) ?? { requests: 0, failed: 0, usage: NO_USAGE };
  sum.requests++;
  if (status !== "ok") sum.failed++;
  // As in the run's total, a reply with no usage makes the cost unknown.
  if (usage || reply) sum.usage = addUsage(sum.usage, usage ?? UNKNOWN_USAGE);
  models.set(model, sum);
}

/** Milliseconds of running before this moment. A night of suspension would otherwise squeeze the work out of sight. */
export function elapsed({ stretches }: Digest, at: number | string = Number.POSITIVE_INFINITY): number {
  const moment = typeof at === "string" ? Date.parse(at) : at;
  return stretches.reduce((sum, { start, end }) => sum + Math.max(0, Math.min(moment, end) - start), 0);
}
