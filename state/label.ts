import { batchTaskOf } from "./batch.ts";
import type { AgentState, RunState } from "./state.ts";

/** What its parent called it, a workflow's key for this step, or the id that a batch gave this task. */
export const labelOf = ({ plan }: RunState, { id, key, label, parent }: AgentState) =>
  label?.trim() || (parent ? undefined : (key ?? batchTaskOf(plan, id)?.id));
