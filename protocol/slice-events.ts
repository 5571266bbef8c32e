import { Type } from "typebox";
import { Count, event, Optional, Text } from "./event-fields.ts";
import { Cause } from "./failure.ts";
import { BatchTask } from "./plan.ts";

// The events of a batch that is dealt out in slices. As in `events.ts`: add optional fields and new types only.

export const SliceEvent = Type.Union([
  /** In a slice's own journal: further tasks, and the number that each has in the batch. */
  event("tasks.dealt", { jobs: Type.Array(BatchTask), numbers: Type.Array(Count()) }),
  /** In the batch's journal, these two stand for a slice's `run.started` and `run.ended`. */
  event("slice.started", { host: Optional(Text()), pid: Count() }),
  event("slice.ended", {
    status: Type.Enum(["succeeded", "failed", "aborted", "suspended"]),
    cause: Optional(Cause),
    message: Optional(Text()),
  }),
]);
