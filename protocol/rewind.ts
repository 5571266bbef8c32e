import { Type } from "typebox";
import { agent, Count, event, Flag, Optional, Text } from "./event-fields.ts";

/** The agent's conversation is again as it was after the event `to`, which may lie on a branch that was left earlier. */
export const Rewound = event("agent.rewound", {
  agent,
  to: Count(),
  /** The last event of the branch that it leaves, before any file went back. */
  from: Optional(Count()),
  /** For its next request: where things are no longer as that conversation has them. */
  note: Optional(Text()),
  /** Its state at that moment, which the fold does not keep. `start` is the one that hooks have yet to see. */
  answer: Optional(Text()),
  contextTokens: Optional(Count()),
  compactable: Optional(Flag()),
  changedFacts: Optional(Text()),
  areTodosDue: Optional(Flag()),
  hasMoved: Optional(Flag()),
  start: Optional(Type.Enum(["startup", "resume", "compact"])),
});
