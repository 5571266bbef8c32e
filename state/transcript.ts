import type { Event, EventOf } from "../protocol/events.ts";
import { clipMiddle } from "../system/text/clip.ts";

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
  "message.delivered",
  "recovery",
  "warning",
] as const;
export type Notable = EventOf<(typeof NOTABLE)[number]>;

const isNotable = (event: Event): event is Notable => NOTABLE.some((type) => type === event.type);

/** The latest part of what one agent was told, said and did. */
export class Transcript {
  readonly agent: string;
  readonly entries: TranscriptEntry[] = [];
  #seq = 0;

  constructor(agent: string, events: Iterable<Event>) {
    this.agent = agent;
    for (const event of events) this.add(event);
  }

  add(event: Event): void {
    if (!("agent" in event) || event.agent !== this.agent || event.seq <= this.#seq) return;
    const { seq } = event;
    if (this.#seq === 0 && event.type !== "agent.created") this.entries.push({ seq: 0, kind: "gap" });
    this.#seq = seq;
    if (event.type === "tool.started") this.entries.push({ seq, kind: "call", start: event });
    else if (event.type === "tool.ended") this.#endCall(event);
    else if (event.type === "model.ended") this.#addReply(event);
    else if (isNotable(event)) this.entries.push({ seq, kind: "event", event });
    if (this.entries.length > MAX_ENTRIES) this.entries.splice(0, 2, { seq: 0, kind: "gap" });
  }

  #addReply({ seq, reply }: EventOf<"model.ended">): void {
    const parts = (reply?.parts ?? [])
      .filter((part) => part.type !== "call")
      .map(({ type, text }) => ({ type, text: clipMiddle(text.trim(), MAX_TEXT_CHARACTERS) }))
      .filter(({ text }) => text);
    if (parts.length > 0) this.entries.push({ seq, kind: "reply", parts });
  }

  #endCall({ span, status, result, time }: EventOf<"tool.ended">): void {
    const index = this.entries.findLastIndex((entry) => entry.kind === "call" && entry.start.span === span);
    const call = this.entries[index];
    if (call?.kind === "call") this.entries[index] = { ...call, end: { status, result, time } };
  }
}
