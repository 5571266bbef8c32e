import type { HookVerdict, Moment } from "../protocol/command-hooks.ts";
import type { Conversation, ToolResult } from "../protocol/conversation.ts";
import type { CallEvent } from "../protocol/extension.ts";
import type { TraceCarrier } from "../protocol/trace-context.ts";

export interface Revision {
  /** The arguments to run with: the same object if they are unchanged. */
  input: Record<string, unknown>;
  /** Why a person must approve the call. */
  question?: string;
}

/** The places where extensions and command hooks have a say, as the loop sees them. A hook that fails blocks what it guards. */
export interface Hooks {
  /** Whether `afterCall` may hide something, so that a call's output may not be stored before it. */
  filtersResults: boolean;
  /** Throws to block the call. */
  beforeCall(call: CallEvent, span: string): Promise<Revision>;
  /** A call that was refused or interrupted has no `span`. */
  afterCall(call: CallEvent, result: ToolResult, span?: string): Promise<ToolResult>;
  at(moment: Moment): Promise<HookVerdict>;
  /** Gives what a model may see of a conversation. This and the next two throw a `Failed`, which ends the agent. */
  filter(conversation: Conversation): Promise<Conversation>;
  /** Gives what this request is to see, and a model if it is to go to another. */
  beforeRequest(
    conversation: Conversation,
    model: string,
    tokens: number,
  ): Promise<{ conversation: Conversation; model?: string }>;
  beforeCompaction(
    conversation: Conversation,
    step: { instructions?: string; isManual?: boolean },
  ): Promise<{ summary?: string; instructions?: string }>;
  /** Spans that `work` makes nest under the carrier's. */
  inTrace<Result>(carrier: TraceCarrier, work: () => Promise<Result>): Promise<Result>;
}

export const NO_HOOKS: Hooks = {
  filtersResults: false,
  filter: async (conversation) => conversation,
  beforeCall: async ({ input }) => ({ input }),
  at: async () => ({}),
  afterCall: async (_call, result) => result,
  beforeRequest: async (conversation) => ({ conversation }),
  beforeCompaction: async (_conversation, { instructions }) => ({ instructions }),
  inTrace: (_carrier, work) => work(),
};
