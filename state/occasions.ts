import type { Event, EventOf } from "../protocol/events.ts";
import { summarizeAgent } from "./agent-summary.ts";
import { lastEndOf, type RunSnapshot } from "./snapshot.ts";
import type { RunState } from "./state.ts";
import { type Stuck, stuckOf } from "./stuck.ts";

/** Something that a person is to be told of. Whoever reads the journal, and whenever, gives it the same `id`. */
export type Occasion = { id: string } & (
  | { event: "asks"; opened: EventOf<"request.opened">; closed?: EventOf<"request.closed"> }
  | { event: "stuck"; agent: string; stuck: Stuck }
  | { event: "suspended" | "ended"; end: EventOf<"run.ended">; start: number }
);

/** Works out a run's occasions from its events. Each is handed over once. */
export class Occasions {
  readonly #after: number;
  readonly #asked = new Map<string, Extract<Occasion, { event: "asks" }>>();
  /** By agent, the `seq` of its latest reply, which is what ends an episode of being stuck. */
  readonly #replies = new Map<string, number>();
  readonly #seen = new Set<string>();
  #fresh: Occasion[] = [];

  /** Of the events up to `after`, only those count whose start had `notify` set. */
  constructor(after: number) {
    this.#after = after;
  }

  /** `run` is the state just after the event. */
  add(event: Event, run: RunState): void {
    const isDue = event.seq > this.#after || run.started.notifies;
    switch (event.type) {
      case "run.imported":
        this.#fresh = []; // They were told where the run came from.
        break;
      case "model.ended":
        if (event.reply) this.#replies.set(event.agent, event.seq);
        break;
      case "run.started":
      case "request.opened":
        // With nobody to answer, it is declined at once.
        if (!isDue || run.started.offline || !run.started.facts?.hasPerson) break;
        for (const opened of event.type === "request.opened" ? [event] : run.pendingInputs.values()) {
          const occasion = { id: `${run.id}-${opened.request}`, event: "asks" as const, opened };
          if (!this.#asked.has(opened.request)) this.#asked.set(opened.request, occasion);
          this.#note(occasion);
        }
        break;
      case "request.closed": {
        const occasion = this.#asked.get(event.request);
        if (occasion) occasion.closed = event;
        this.#asked.delete(event.request);
        break;
      }
      case "run.ended":
        if (isDue) this.addEnd(run);
        break;
    }
  }

  /** For a run that is not live. A supervisor that has died left no event. */
  addEnd(run: RunState): void {
    const end = lastEndOf(run);
    const isSuspended = end.status === "suspended";
    if (isSuspended && run.started.offline) return; // It lay suspended before.
    const start = run.started.seq;
    this.#note({ id: `${run.id}-end${start}`, event: isSuspended ? "suspended" : "ended", end, start });
  }

  /** The agents that are stuck now, and have not been since their latest reply. */
  findStuck(snapshot: RunSnapshot): Occasion[] {
    const { id: run, agents } = snapshot.run;
    return [...agents.values()].flatMap((agent) => {
      const id = `${run}-stuck${this.#replies.get(agent.id) ?? agent.createdSeq}`;
      const stuck = agent.attempt && !this.#seen.has(id) && stuckOf(snapshot, summarizeAgent(snapshot, agent));
      return stuck ? { id, event: "stuck" as const, agent: agent.id, stuck } : [];
    });
  }

  addStuck(snapshot: RunSnapshot): void {
    for (const occasion of this.findStuck(snapshot)) this.#note(occasion);
  }

  take(): Occasion[] {
    return this.#fresh.splice(0);
  }

  #note(occasion: Occasion): void {
    if (!this.#seen.has(occasion.id)) this.#fresh.push(occasion);
    this.#seen.add(occasion.id);
  }
}
