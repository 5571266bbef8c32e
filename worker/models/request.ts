import type { Conversation } from "../../protocol/conversation.ts";
import type { ModelGrant, ModelOutcome } from "../../protocol/supervision.ts";

/** A tool as a model sees it. `parameters` is a JSON Schema. */
export interface ToolDeclaration {
  name: string;
  description: string;
  parameters: object;
}

export interface ModelRequest extends Omit<ModelGrant, "span"> {
  system: string;
  /** The end of `system`, which the agent's siblings may not have. */
  ownSystem?: string;
  /** It only keeps its prompt in the cache, and so asks for as little output as its API allows. */
  isRefresh?: boolean;
  /** Every call in it has its result. */
  conversation: Conversation;
  tools: ToolDeclaration[];
  /** Called with each piece of text or reasoning, and with "" for other content, such as a call's arguments. */
  onContent(text: string): void;
  /** Gives the request up. */
  signal?: AbortSignal;
  /** How long ago the server last worked on a request that may be ahead of this one, if it has. */
  queueMoved?(): Promise<number | null>;
}

/** Makes one request, and never rejects: whatever goes wrong comes back as a classified failure. */
export type AskModel = (request: ModelRequest) => Promise<ModelOutcome>;
