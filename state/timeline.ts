import type { Event, EventOf } from "../protocol/events.ts";
import { type DisplayState, displayStateOf } from "./display-state.ts";
import { isAskedCompaction } from "./recoveries.ts";
import { runningMs } from "./running-time.ts";
import type { RunSnapshot } from "./snapshot.ts";
import type { AgentState, RunState } from "./state.ts";
import { agentOf } from "./tree.ts";

/** Of segments and of marks in one lane. More could not be told apart on any screen. */
const MAX_SEGMENTS = 2000;

export type Phase = "model" | "tool" | "waiting" | "backoff";

/** Times are milliseconds: since the epoch in a lane, and of running time from `segmentsOf`. */
interface Segment {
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

/** By agent. */
export type Timeline = Map<string, Lane>;

const PHASES: Partial<Record<DisplayState, Phase>> = {
  model: "model",
  tool: "tool",
  waiting: "waiting",
  blocked: "waiting",
  paused: "waiting",
  backoff: "backoff",
};

/** One step, in place. `run` is the state just after the event. */
export function extendTimeline(timeline: Timeline, run: RunState, event: Event): void {
  const at = run.lastEventAt;
  // A dead supervisor's open spans are closed by the next one, perhaps days later. Nothing worked meanwhile.
  if (event.type === "run.ended") for (const lane of timeline.values()) stop(lane, run.periods.at(-1)?.end ?? at);
  // A pause reaches below the agent that it names.
  const isPause = event.type === "paused" || event.type === "unpaused";
  for (const agent of isPause ? run.agents.values() : [agentOf(run, event)])
    if (agent) extendLane(timeline, run, agent, event);
}

function extendLane(timeline: Timeline, run: RunState, agent: AgentState, event: Event): void {
  const at = run.lastEventAt;
  let lane = timeline.get(agent.id);
  if (!lane) {
    lane = { segments: [], marks: [], spent: { model: 0, tool: 0, waiting: 0, backoff: 0 } };
    timeline.set(agent.id, lane);
  }
  if (event.type === "recovery" && !isAskedCompaction(event)) {
    lane.marks.push({ at, cause: event.cause, action: event.action });
    if (lane.marks.length > MAX_SEGMENTS) lane.marks.shift();
  }
  const phase = PHASES[displayStateOf(run, agent, true, at)];
  // An agent between two steps is about to ask its model, but that time is not the model's.
  enter(lane, phase === "model" && !agent.modelRequest ? undefined : phase, at);
}

/** All of a lane's segments in running time, which is every view's axis. The current one is drawn out to the present. */
export function segmentsOf(snapshot: RunSnapshot, { segments, current }: Lane): Segment[] {
  const all = current ? [...segments, { ...current, end: Math.max(snapshot.now, current.start) }] : segments;
  return all.map(({ phase, start, end }) => ({
    phase,
    start: runningMs(snapshot, start),
    end: runningMs(snapshot, end),
  }));
}

/** Milliseconds in each phase, the current one included. */
export function timeByPhase(snapshot: RunSnapshot, { spent, current }: Lane): Record<Phase, number> {
  if (!current) return spent;
  const ms = Math.max(0, runningMs(snapshot) - runningMs(snapshot, current.start));
  return { ...spent, [current.phase]: spent[current.phase] + ms };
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
