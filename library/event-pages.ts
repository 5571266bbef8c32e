import type { Event, EventOf } from "../protocol/events.ts";
import type { EventSource } from "../state/event-source.ts";
import type { RunEvent } from "./events.ts";

// A program may drop a run or an iterator at any moment, and has nothing to close. So no file stays open between calls.

/** Waits for the events that come next. There are none when no supervisor is left to write more. */
export async function nextPage(source: EventSource, after: number): Promise<Event[]> {
  for await (const page of source.follow({ after })) if (page.length > 0) return page;
  return [];
}

export async function* eventsFrom(pageAfter: (seq: number) => Promise<Event[]>): AsyncGenerator<RunEvent> {
  for (let page = await pageAfter(0); page.length > 0; ) {
    const { seq } = page.at(-1) as Event;
    // This stops compiling if the journal's format ever breaks a promise.
    yield* page as EventOf<RunEvent["type"]>[];
    page = await pageAfter(seq);
  }
}
