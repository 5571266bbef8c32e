import type { EventOf } from "../protocol/events.ts";
import { UNKNOWN_USAGE, type Usage } from "../protocol/usage.ts";

/** What a request adds to a total: nothing if it failed with no count, or if a later request's count includes it. */
export const countedUsage = ({ usageFollows, usage, reply }: EventOf<"model.ended">): Usage | undefined =>
  usageFollows ? undefined : (usage ?? (reply && UNKNOWN_USAGE));
