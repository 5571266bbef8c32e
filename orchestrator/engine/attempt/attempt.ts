import { once } from "node:events";
import type { Effort } from "../../../protocol/effort.ts";
import type { JobMethods } from "../../../protocol/jobs.ts";
import type { ModelGrant } from "../../../protocol/supervision.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Countdown } from "../../../system/countdown.ts";
import type { AgentDefinition } from "../../settings/settings.ts";
import type { Run } from "../run.ts";
import type { Slot } from "../slots.ts";
import type { Waits } from "./waits.ts";

/** One worker's time with an agent. */
export interface Attempt {
  readonly run: Run;
  readonly agent: AgentState;
  readonly definition: AgentDefinition;
  /** The level that is wanted of its model. */
  readonly effort?: Effort;
  /** For a fork that has its origin's system prompt: what its own would have said. */
  readonly forkNote?: string;
  readonly span: string;
  readonly slot: Slot;
  readonly waits: Waits;
  /** Counts `timeouts.agent`. */
  readonly clock: Countdown;
  /** Aborts when the attempt is over. From then on its worker is not listened to. */
  readonly signal: AbortSignal;
  /** Of its worker's latest request. Another runtime asks for none. */
  grant?: ModelGrant;
  /** Of the calls of its latest reply, in order. */
  callIds?: string[];
  /** Its worker, as the place where its jobs run. */
  jobHost?: JobMethods;
}

export async function untilOver({ signal }: Attempt): Promise<void> {
  if (!signal.aborted) await once(signal, "abort");
}
