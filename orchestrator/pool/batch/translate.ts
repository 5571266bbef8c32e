import type { Event } from "../../../protocol/events.ts";

// A batch's journal has its own events and those of its slices, in the order in which the database took them.

/** What a slice has only from its batch, or what means something only on its machine, has no place there. */
export function hasPlace(event: Event): boolean {
  switch (event.type) {
    case "run.moved":
    case "run.aborting":
    case "resume.cancelled":
    case "tasks.dealt":
    case "process.started":
    case "changes.applying":
    case "changes.abandoned":
      return false;
    case "paused":
    case "unpaused":
      return event.agent !== undefined;
    default:
      return true;
  }
}

/** An event of a slice as its batch has it. `placeOf` gives the `seq` there for a `seq` of that slice. */
export function translate(event: Event, slice: number, placeOf: (seq: number) => number): Event {
  const head = { seq: placeOf(event.seq), time: event.time, run: event.run };
  const own = { seq: head.seq, slice };
  const maybe = (seq: number | undefined) => (seq === undefined ? undefined : placeOf(seq));
  switch (event.type) {
    case "run.started":
      return { ...head, type: "slice.started", slice, host: event.host, pid: event.pid };
    case "run.ended":
      return { ...head, type: "slice.ended", slice, status: event.status, cause: event.cause, message: event.message };
    case "message.delivered":
      return { ...event, ...own, id: maybe(event.id) };
    case "hooks.ended":
      return { ...event, ...own, letter: maybe(event.letter) };
    case "tool.ended":
      return { ...event, ...own, takes: event.takes?.map((seq) => placeOf(seq)) };
    case "changes.undone":
    case "changes.redone":
      return { ...event, ...own, of: event.of.map((seq) => placeOf(seq)) };
    case "agent.rewound":
      return { ...event, ...own, to: placeOf(event.to), from: maybe(event.from) };
    default:
      return { ...event, ...own };
  }
}
