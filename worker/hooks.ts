import type { Conversation, ToolResult } from "../protocol/conversation.ts";
import type { CallEvent } from "../protocol/extension.ts";
import type { TraceCarrier } from "../protocol/trace-context.ts";

/** The places where extensions have a say, as the loop sees them. A hook that fails blocks what it guards. */
export interface Hooks {
  /** Whether `afterCall` may hide something, so that a call's output may not be stored before it. */
  filtersResults: boolean;
  /** Gives the arguments to run with: the same object if they are unchanged. Throws to block the call. */
  beforeCall(call: CallEvent): Promise<Record<string, unknown>>;
  afterCall(call: CallEvent, result: ToolResult): Promise<ToolResult>;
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
    instructions?: string,
  ): Promise<{ summary?: string; instructions?: string }>;
  /** Spans that `work` makes nest under the carrier's. */
  inTrace<Result>(carrier: TraceCarrier, work: () => Promise<Result>): Promise<Result>;
}

export const NO_HOOKS: Hooks = {
  filtersResults: false,
  filter: async (conversation) => conversation,
  beforeCall: async ({ input }) => input,
  afterCall: async (_call, result) => result,
  beforeRequest: async (conversation) => ({ conversation }),
  beforeCompaction: async (_conversation, instructions) => ({ instructions }),
  inTrace: (_carrier, work) => work(),
};
