import type { Event } from "../../protocol/events.ts";
import type { EventSource } from "../../state/event-source.ts";

/** How far it reads on to find an event. One that lies further off costs a read of its own. */
const MAX_AHEAD = 200;

/** One agent's events by `seq`, for a reader that goes forward and looks ahead. It holds only a few. */
export class AgentEvents {
  readonly #source: EventSource;
  readonly #agent: string;
  readonly #ahead = new Map<number, Event>();
  #rest?: Iterator<Event>;
  #last = 0;

  constructor(source: EventSource, agent: string) {
    this.#source = source;
    this.#agent = agent;
  }

  /** Lets go of all before this one. */
  moveTo(seq: number): Event | undefined {
    this.#dropBefore(seq);
    if (!this.#readOn(seq)) {
      this.#ahead.clear();
      this.#rest = this.#readFrom(seq);
      this.#readOn(seq);
    }
    this.#dropBefore(seq);
    return this.#ahead.get(seq);
  }

  peek(seq: number): Event | undefined {
    if (this.#readOn(seq)) return this.#ahead.get(seq);
    const next = this.#readFrom(seq).next();
    return next.done ? undefined : next.value;
  }

  #dropBefore(seq: number): void {
    for (const held of this.#ahead.keys()) if (held < seq) this.#ahead.delete(held);
  }

  #readOn(seq: number): boolean {
    while (this.#rest && this.#last < seq && this.#ahead.size < MAX_AHEAD) {
      const next = this.#rest.next();
      if (next.done) break;
      this.#last = next.value.seq;
      this.#ahead.set(this.#last, next.value);
    }
    return this.#last >= seq;
  }

  #readFrom(seq: number): Iterator<Event> {
    return this.#source.read({ agent: this.#agent, after: seq - 1 })[Symbol.iterator]();
  }
}
