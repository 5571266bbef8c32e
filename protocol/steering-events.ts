import { type Static, Type } from "typebox";
import { EFFORTS } from "./effort.ts";
import { agent, Count, event, Flag, Optional, Text } from "./event-fields.ts";
import { Rewound } from "./rewind.ts";

// The events about stepping in, jobs and to-do lists. As in `events.ts`: add optional fields and new types only.

export const Todo = Type.Object({
  text: Text({ minLength: 1, maxLength: 500 }),
  status: Type.Enum(["open", "active", "done"]),
});
export type Todo = Static<typeof Todo>;

export const SteeringEvent = Type.Union([
  /** `text` is its next message. With `hold` it makes no request until a person gives it one. */
  event("agent.interrupted", { agent, text: Optional(Text()), hold: Optional(Flag()) }),
  /** For an agent and all below it, or with none for the whole run. */
  event("paused", { agent: Optional(agent) }),
  event("unpaused", { agent: Optional(agent) }),
  /** For its next requests. Its worker goes on. */
  event("agent.configured", { agent, model: Optional(Text()), effort: Optional(Type.Enum(EFFORTS)) }),
  Rewound,
  event("todo.updated", { agent, items: Type.Array(Todo) }),
  event("job.started", { agent, job: Text(), toolCallId: Text(), command: Text(), cwd: Optional(Text()) }),
  /** `killed` is by its agent or its own timeout, and `stopped` with its worker. Of one that is `lost` the outcome is unknown. */
  event("job.ended", {
    agent,
    job: Text(),
    status: Type.Enum(["exited", "killed", "stopped", "lost"]),
    exitStatus: Optional(Count()),
    /** Why it ended, unless it has an exit status. */
    reason: Optional(Text()),
    /** What no `wait` has shown its agent, and the end of what came before that. Both are absent where a hook must see them first. */
    output: Optional(Text()),
    earlierOutput: Optional(Text()),
  }),
]);
