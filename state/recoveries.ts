import type { EventOf } from "../protocol/events.ts";

/** A compaction that a person has asked for is recorded as a recovery, though nothing went wrong. */
export const isAskedCompaction = ({ cause, action }: Pick<EventOf<"recovery">, "cause" | "action">) =>
  cause === "user" && action === "compact";
