import type { Event, EventOf } from "../protocol/events.ts";
import { clipMiddle } from "../system/text/clip.ts";
import { withoutRewound } from "./rewind.ts";

const MAX_ENTRIES = 400;
const MAX_TEXT_CHARACTERS = 32_000;

/** One block of an agent's detail. It never changes, so its lines can be kept; a call that ends is a new entry. */
export type TranscriptEntry = { seq: number } & (
  | { kind: "reply"; parts: { type: "text" | "reasoning"; text: string }[] }
  | { kind: "call"; start: EventOf<"tool.started">; end?: Pick<EventOf<"tool.ended">, "status" | "result" | "time"> }
  | { kind: "gap" }
  | { kind: "event"; event: Notable }
);

const NOTABLE = [
  "agent.created",
  "agent.ended",
  "agent.compacted",
  "agent.interrupted",
  "agent.configured",
  "agent.rewound",
  "paused",
  "unpaused",
  "job.ended",
  "message.delivered",
  "recovery",
  "warning",
] as const;
export type Notable = EventOf<(typeof NOTABLE)[number]>;

const isNotable = (event: Event): event is Notable => NOTABLE.some((type) => type === event.type);

const GAP: TranscriptEntry = { seq: 0, kind: "gap" };

/** The latest part of what one agent was told, said and did, on the present branch of its conversation. */
export class Transcript {
  readonly agent: string;
  #seq = 0;
  #hasGap = false;
  /** By the event that began it. Those of branches that were left stay, since a rewind may go back to one. */
  readonly #all = new Map<Event, TranscriptEntry>();
  #entries?: TranscriptEntry[];

  constructor(agent: string, events: Iterable<Event>) {
    this.agent = agent;
    for (const event of events) this.add(event);
  }

  get entries(): TranscriptEntry[] {
    this.#entries ??= this.#presentBranch();
    return this.#entries;
  }

  add(event: Event): void {
    if (!("agent" in event) || event.agent !== this.agent || event.seq <= this.#seq) return;
    const { seq } = event;
    this.#hasGap ||= this.#seq === 0 && event.type !== "agent.created";
    this.#seq = seq;
    this.#entries = undefined;
    if (event.type === "tool.started") this.#all.set(event, { seq, kind: "call", start: event });
    else if (event.type === "tool.ended") this.#endCall(event);
    else if (event.type === "model.ended") this.#addReply(event);
    else if (isNotable(event) && !this.#repeatsJobEnd(event)) this.#all.set(event, { seq, kind: "event", event });
    const [oldest] = this.#all.keys();
    if (oldest && this.#all.size >= MAX_ENTRIES) this.#hasGap = this.#all.delete(oldest);
  }

  #presentBranch(): TranscriptEntry[] {
    const entries = withoutRewound(this.#all.keys()).flatMap((event) => this.#all.get(event) ?? []);
    return this.#hasGap ? [GAP, ...entries] : entries;
  }

  #addReply(event: EventOf<"model.ended">): void {
    const parts = (event.reply?.parts ?? [])
      .filter((part) => part.type !== "call")
      .map(({ type, text }) => ({ type, text: clipMiddle(text.trim(), MAX_TEXT_CHARACTERS) }))
      .filter(({ text }) => text);
    if (parts.length > 0) this.#all.set(event, { seq: event.seq, kind: "reply", parts });
  }

  #endCall({ span, status, result, time }: EventOf<"tool.ended">): void {
    const call = this.#all.values().find((entry) => entry.kind === "call" && entry.start.span === span);
    if (call?.kind === "call") this.#all.set(call.start, { ...call, end: { status, result, time } });
  }

  #repeatsJobEnd(event: Event): boolean {
    if (event.type !== "message.delivered" || event.from !== "brood") return false;
    return this.#all.keys().some(({ type, seq }) => type === "job.ended" && seq === event.id);
  }
}
