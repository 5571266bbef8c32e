import type { Event, EventOf } from "../../../../protocol/events.ts";
import type { Failure } from "../../../../protocol/failure.ts";
import type { ExternalNotes, ModelGrant, ModelOutcome } from "../../../../protocol/supervision.ts";
import type { Tokens } from "../../../../protocol/usage.ts";
import type { Timeouts } from "../../../settings/settings.ts";

export type Spent = Pick<ModelOutcome & ExternalNotes, "tokens" | "cost" | "usageFollows" | "uncounted">;

/** What an external runtime needs beyond `Supervision`, because it has models, sessions and recoveries of its own. */
export interface ExternalSupervision {
  readonly timeouts: Timeouts;
  /** The program's own name for this agent's conversation, once it has one. */
  readonly session: string | undefined;
  /** Of that session. */
  readonly costSoFar: number;
  /** Whether its latest reply made no call, and nothing has been said to it since. */
  readonly hasAnswered: boolean;
  /** Whether a person keeps it from its next request. */
  readonly mustPause: boolean;
  /** Calls `listener` whenever a person pauses it or, by an interrupt, holds it. */
  onPause(listener: (how: "paused" | "held") => void): void;
  /** What is left of its `maxTokens` and of those above it. Infinite if there are none. */
  readonly tokensLeft: number;
  /** All that the journal holds of this agent. */
  events(): Event[];
  /** The model that it should use, if anyone has named one. It inherits none: its parent's may mean nothing to it. */
  readonly wantedModel: { name: string; isFallback: boolean; mayInherit: boolean } | undefined;
  /** Whether the run has a cost limit that this model would escape, unless its program says what it costs. */
  needsPrice(model: string): boolean;
  /** For a program whose calls do not wait for one. */
  takeCheckpoint(): Promise<void>;
  isFreeCallId(id: string): boolean;
  keepSession(session: string): void;
  /** Records a model request that the program makes without asking permission. */
  noteRequest(
    model: { name: string; contextWindow?: number },
    purpose: "reply" | "summary",
  ): Pick<ModelGrant, "span" | "silenceMs" | "progressMs">;
  /** Ends a request that Brood has stopped. That is no failure, and what the program has counted of it is spent. */
  dropRequest(ending: { span: string } & Spent): void;
  /** Records a finished request that is no part of the conversation. It may lie beside an open one. */
  noteSideRequest(request: { model: string; purpose: "cache" | "tool"; tokens: Tokens; cost?: number | null }): void;
  noteRecovery(recovery: Pick<EventOf<"recovery">, "cause" | "action" | "message" | "delayMs">): void;
  /** A warning that is given also if it has been given before. */
  tell(message: string): void;
  /** Settles a compaction that could not be made, by keeping everything. */
  declineCompaction(reason: string): void;
  /** Closes what a call has asked of the person, when the program no longer waits for the answer. */
  withdrawInputs(span: string): void;
  /** Fails the agent where a restart would otherwise follow. */
  giveUp(failure: Failure): void;
}
