import type { Event, EventOf } from "../protocol/events.ts";
import { type Activity, activityOf } from "./activity.ts";
import type { RunState } from "./state.ts";

/** Of segments and of marks in one lane. More could not be told apart on any screen. */
const MAX_SEGMENTS = 2000;

export type Phase = "model" | "tool" | "waiting" | "backoff";

/** Times are epoch milliseconds. */
export interface Segment {
  phase: Phase;
  start: number;
  end: number;
}

/** How one agent spent its time. It was queued, suspended or ended in the gaps. */
export interface Lane {
  segments: Segment[];
  /** What it has been doing since the last segment. */
  current?: Omit<Segment, "end">;
  marks: ({ at: number } & Pick<EventOf<"recovery">, "cause" | "action">)[];
  /** Milliseconds in all of `segments`, exact even after they have been coarsened. */
  spent: Record<Phase, number>;
}

export interface Timeline {
  /** Of the first and the latest event. */
  start: number;
  end: number;
  /** Of the latest event that did more than close what was left open. */
  lastWorkAt: number;
  lanes: Map<string, Lane>;
}

const PHASES: Partial<Record<Activity, Phase>> = {
  model: "model",
  tool: "tool",
  waiting: "waiting",
  blocked: "waiting",
  backoff: "backoff",
};

export const emptyTimeline = (): Timeline => ({ start: 0, end: 0, lastWorkAt: 0, lanes: new Map() });

/** One step, in place. `run` is the state just after the event. */
export function extendTimeline(timeline: Timeline, run: RunState, event: Event): void {
  const at = run.lastEventAt;
  if (event.type === "run.ended") {
    // A dead supervisor's open spans are closed by the next one, perhaps days later. Nothing worked meanwhile.
    const hasDied = event.status === "suspended" && event.cause === "crash";
    for (const lane of timeline.lanes.values()) stop(lane, hasDied ? timeline.lastWorkAt : at);
  }
  const isTidying = event.type === "request.closed" || ("status" in event && event.status === "interrupted");
  if (!isTidying) timeline.lastWorkAt = at;
  timeline.start = run.startedAt;
  timeline.end = at;
  const agent = "agent" in event && event.agent ? run.agents.get(event.agent) : undefined;
  if (!agent) return;
  let lane = timeline.lanes.get(agent.id);
  if (!lane) {
    lane = { segments: [], marks: [], spent: { model: 0, tool: 0, waiting: 0, backoff: 0 } };
    timeline.lanes.set(agent.id, lane);
  }
  if (event.type === "recovery") {
    lane.marks.push({ at, cause: event.cause, action: event.action });
    if (lane.marks.length > MAX_SEGMENTS) lane.marks.shift();
  }
  const phase = PHASES[activityOf(run, agent, true, at)];
  // An agent between two steps is about to ask its model, but that time is not the model's.
  enter(lane, phase === "model" && !agent.modelRequest ? undefined : phase, at);
}

/** All of a lane's segments, with the current one drawn out to `now`. */
export function segmentsOf({ segments, current }: Lane, now: number): Segment[] {
  return current ? [...segments, { ...current, end: Math.max(now, current.start) }] : segments;
}

function enter(lane: Lane, phase: Phase | undefined, at: number): void {
  const { current } = lane;
  if (current?.phase === phase) return;
  lane.current = phase && { phase, start: at };
  if (!current || at <= current.start) return;
  lane.spent[current.phase] += at - current.start;
  lane.segments.push({ phase: current.phase, start: current.start, end: at });
  if (lane.segments.length > MAX_SEGMENTS) lane.segments = coarsen(lane.segments, at);
}

/** Ends a lane at a time that may lie before the end of its latest segments. */
function stop(lane: Lane, at: number): void {
  enter(lane, undefined, at);
  for (let last = lane.segments.at(-1); last && last.end > at; last = lane.segments.at(-1)) {
    lane.spent[last.phase] -= last.end - Math.max(last.start, at);
    if (last.start < at) last.end = at;
    else lane.segments.pop();
  }
}

/** Joins neighbours that together are too short to see. The longer one gives its phase. */
function coarsen(segments: Segment[], end: number): Segment[] {
  const grain = (end - (segments[0]?.start ?? end)) / (MAX_SEGMENTS / 4);
  const joined: Segment[] = [];
  let longest = 0;
  for (const segment of segments) {
    const last = joined.at(-1);
    const length = segment.end - segment.start;
    if (last && segment.end - last.start <= grain) {
      last.end = segment.end;
      if (length > longest) [last.phase, longest] = [segment.phase, length];
    } else {
      joined.push(segment);
      longest = length;
    }
  }
  return joined;
}
