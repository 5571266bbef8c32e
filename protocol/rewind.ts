import { agent, Count, event } from "./event-fields.ts";

/** The agent's conversation is again as it was after the event `to`, which may lie on a branch that was left earlier. */
export const Rewound = event("agent.rewound", { agent, to: Count() });
