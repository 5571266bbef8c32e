import type { Event, EventOf } from "../protocol/events.ts";
import { UNKNOWN_USAGE, type Usage } from "../protocol/usage.ts";
import type { RunState } from "./state.ts";

/** What a request adds to a total: nothing if it failed with no count, or if a later request's count includes it. */
export const countedUsage = ({ usageFollows, usage, reply }: EventOf<"model.ended">): Usage | undefined =>
  usage ?? (usageFollows ? undefined : reply && UNKNOWN_USAGE);

/** A request beside the conversation, which changes nothing but the totals. */
export const isSideRequest = ({ purpose }: EventOf<"model.started">) => purpose === "cache" || purpose === "tool";

/** Whether an event starts or ends one. `run` is the state before the event. */
export function isOfSideRequest(run: RunState, event: Event): boolean {
  if (event.type === "model.started") return isSideRequest(event);
  return event.type === "model.ended" && event.span === run.agents.get(event.agent)?.sideRequest?.span;
}
