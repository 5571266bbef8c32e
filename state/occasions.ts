import type { Event, EventOf } from "../protocol/events.ts";
import { isOutage } from "../protocol/failure.ts";
import { isSlice } from "./batch.ts";
import { nextResumeOf, resumeDueAt } from "./keep-alive.ts";
import { isCrashEnd, lastEndOf, type RunSnapshot } from "./snapshot.ts";
import type { RunState } from "./state.ts";
import { type Stuck, stuckOf } from "./stuck.ts";

/** Something that a person is to be told of. Whoever reads the journal, and whenever, gives it the same `id`. */
export type Occasion = { id: string } & (
  | { event: "asks"; opened: EventOf<"request.opened">; closed?: EventOf<"request.closed"> }
  | { event: "stuck"; agent: string; stuck: Stuck }
  | { event: "suspended" | "ended"; end: EventOf<"run.ended">; isFinal: boolean }
);

/** Works out a run's occasions from its events. Each is handed over once. */
export class Occasions {
  readonly #after: number;
  readonly #asked = new Map<string, Extract<Occasion, { event: "asks" }>>();
  readonly #seen = new Set<string>();
  #fresh: Occasion[] = [];
  /** The `seq` of the latest reply, by agent. A reply is what ends an episode of being stuck. */
  readonly #replies = new Map<string, number>();
  /** The `seq` of the latest start that had a supervisor. */
  #start = 0;
  /** Of a run that is kept alive. Only the next start shows whether its watchdog outlived that. */
  #death?: EventOf<"run.ended">;

  /** Of the events up to `after`, only those count whose start had `notify` set. */
  constructor(after: number) {
    this.#after = after;
  }

  /** `run` is the state just after the event. */
  add(event: Event, run: RunState): void {
    if (event.slice !== undefined) return; // Its slice has told of it.
    const isDue = event.seq > this.#after || run.started.notifies;
    switch (event.type) {
      case "run.imported":
        this.#fresh = []; // They were told where the run came from.
        this.#death = undefined;
        break;
      case "model.ended":
        if (event.reply) this.#replies.set(event.agent, event.seq);
        break;
      case "run.started":
        if (event.offline) break; // As for an abort, whose own end says what became of the run.
        if (this.#death) this.#addEnd(run, this.#death, { isFinal: !event.keepAlive?.isAutomatic });
        this.#death = undefined;
        this.#start = event.seq;
        if (isDue && run.slices.size === 0) for (const opened of run.pendingInputs.values()) this.#addAsk(run, opened);
        break;
      case "request.opened":
        if (isDue) this.#addAsk(run, event);
        break;
      case "request.closed": {
        const occasion = this.#asked.get(event.request);
        if (occasion) occasion.closed = event;
        this.#asked.delete(event.request);
        break;
      }
      case "run.ended":
      case "resume.cancelled": {
        // A start that a pool has given up before any supervisor made it.
        if (event.type === "resume.cancelled" && run.started.offline && !run.ended) this.#start = run.started.seq;
        if (!isDue || !run.ended) break;
        const next = nextResumeOf(run);
        // That a run moves to another machine is a pool's daily work.
        if (next && run.keepAlive?.inPool && !isOutage(run.ended.cause)) break;
        this.#death = next && isCrashEnd(run.ended) ? run.ended : undefined;
        if (!next || ("at" in next && !this.#death)) this.#addEnd(run, run.ended, { isFinal: !next });
        break;
      }
    }
  }

  /** For a run that is not live, since a supervisor or a watchdog that has died left no event. */
  addStop({ run, supervised, hasWatchdog }: RunSnapshot): void {
    if (!hasWatchdog && !supervised) this.#addEnd(run, lastEndOf(run), { isFinal: true });
    else if (hasWatchdog && !run.aborting && resumeDueAt(run) !== undefined)
      this.#addEnd(run, lastEndOf(run), { isFinal: false });
  }

  /** The agents that are stuck now, and have not been since their latest reply. */
  findStuck(snapshot: RunSnapshot): Occasion[] {
    const { id: run, agents, plan } = snapshot.run;
    return [...agents.values()].flatMap((agent) => {
      const id = `${run}-stuck${isSlice(plan) ? `${agent.id}-` : ""}${this.#replies.get(agent.id) ?? agent.createdSeq}`;
      const stuck = agent.attempt && !this.#seen.has(id) && stuckOf(snapshot, agent);
      return stuck ? { id, event: "stuck" as const, agent: agent.id, stuck } : [];
    });
  }

  addStuck(snapshot: RunSnapshot): void {
    for (const occasion of this.findStuck(snapshot)) this.#note(occasion);
  }

  take(): Occasion[] {
    return this.#fresh.splice(0);
  }

  #addAsk(run: RunState, opened: EventOf<"request.opened">): void {
    // With nobody to answer, it is declined at once.
    if (!run.started.facts?.hasPerson || this.#asked.has(opened.request)) return;
    const occasion = { id: `${run.id}-${opened.request}`, event: "asks" as const, opened };
    this.#asked.set(opened.request, occasion);
    this.#note(occasion);
  }

  #addEnd(state: RunState, end: EventOf<"run.ended">, { isFinal }: { isFinal: boolean }): void {
    const { id: run, started } = state;
    if (isSlice(state.plan)) return; // Only the whole batch ends.
    if (end.status !== "suspended") this.#note({ id: `${run}-end${started.seq}`, event: "ended", end, isFinal });
    else {
      const id = isFinal ? `${run}-stop${this.#start}` : `${run}-wait${episodeOf(state, end)}`;
      this.#note({ id, event: "suspended", end, isFinal });
    }
  }

  #note(occasion: Occasion): void {
    if (!this.#seen.has(occasion.id)) this.#fresh.push(occasion);
    this.#seen.add(occasion.id);
  }
}

/** The suspensions of one outage are told once, and so are deaths with no reply between them. */
function episodeOf({ keepAlive, lastAnswered }: RunState, end: EventOf<"run.ended">): number {
  return (!isCrashEnd(end) && keepAlive?.outage?.since) || Math.max(0, ...lastAnswered.values());
}
