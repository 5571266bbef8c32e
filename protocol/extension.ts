import type { Static, TSchema } from "typebox";

// What an extension sees. Tools, messages and the first three hooks have the shapes that Pi gives them.

/** What an extension's default export is called with, once in each worker. */
export interface ExtensionAPI {
  registerTool<Parameters extends TSchema>(tool: ToolDefinition<Parameters>): void;
  /** Handlers run one after another, in the order of `extensions`, and each sees what the last one changed. */
  on<Name extends HookName>(event: Name, handler: Handler<Name>): void;
}

export interface ToolDefinition<Parameters extends TSchema = TSchema> {
  /** Letters, digits, `_` and `-`; at most 64. */
  name: string;
  /** Accepted for Pi's sake, and not shown. */
  label?: string;
  description: string;
  /** An object's schema. Arguments that do not fit it never reach `execute`. */
  parameters: Parameters;
  /** Whether a call that a crash interrupted may simply run again. Default: false. */
  replaySafe?: boolean;
  /** What it throws becomes an error result. `signal` aborts after `timeouts.tool`. */
  execute(
    toolCallId: string,
    args: Static<Parameters>,
    signal: AbortSignal,
    onUpdate: (partial: ToolOutput) => void,
    context: ToolContext,
  ): Promise<ToolOutput> | ToolOutput;
}

/** Infers the type of `execute`'s arguments from the schema. */
export function defineTool<Parameters extends TSchema>(tool: ToolDefinition<Parameters>): ToolDefinition<Parameters> {
  return tool;
}

export interface ToolOutput {
  content: Content[];
  /** For `tool_result` hooks. The model does not see it. */
  details?: unknown;
  isError?: boolean;
}

export type TextContent = { type: "text"; text: string };
/** `data` is base64. */
type ImageContent = { type: "image"; data: string; mimeType: string };
export type Content = TextContent | ImageContent;

export interface ExtensionContext {
  run: string;
  /** The agent's id, such as `1.2`. */
  agent: string;
  cwd: string;
  /** A worker has no terminal. */
  hasUI: false;
  /** Aborts when the time of this call or handler is up. */
  signal: AbortSignal;
}

interface ToolContext extends ExtensionContext {
  /** For a process that the tool starts. It carries this call's trace context. */
  env: Record<string, string | undefined>;
}

export type AgentMessage =
  | { role: "user"; content: string | TextContent[] }
  | { role: "assistant"; content: (TextContent | ThinkingContent | CallContent)[] }
  | { role: "toolResult"; toolCallId: string; toolName: string; content: Content[]; isError: boolean };
export type ThinkingContent = { type: "thinking"; thinking: string };
export type CallContent = { type: "toolCall"; id: string; name: string; arguments: Record<string, unknown> };

export interface CallEvent {
  toolName: string;
  toolCallId: string;
  /** The `codemode` call that made this one. */
  parentToolCallId?: string;
  input: Record<string, unknown>;
}

export interface HookShapes {
  /** Before a call runs. A handler may change `input` in place. One that throws blocks the call. */
  tool_call: { event: CallEvent; result: { block?: boolean; reason?: string } };
  /** Before a call's result is recorded, also a refusal. One that throws withholds the result. */
  tool_result: { event: CallEvent & Required<ToolOutput>; result: Partial<ToolOutput> };
  /** Changes what one request sees, a summary's too. The journal keeps the conversation as it was. */
  context: { event: { messages: AgentMessage[] }; result: { messages?: AgentMessage[] } };
  /** A `summary` is used as it is; `instructions` go to the model that writes one. */
  before_compact: {
    event: { messages: AgentMessage[]; instructions?: string };
    result: { summary?: string; instructions?: string };
  };
  /** Names the model for one request, as `provider/id` or an alias. `tokens` estimates the request's size. */
  select_model: { event: { model: string; messages: AgentMessage[]; tokens: number }; result: { model?: string } };
}

export type HookName = keyof HookShapes;
export type HookEvent<Name extends HookName> = { type: Name } & HookShapes[Name]["event"];
// biome-ignore lint/suspicious/noConfusingVoidType: a handler that only looks has no return statement.
type HookResult<Name extends HookName> = HookShapes[Name]["result"] | undefined | void;
export type Handler<Name extends HookName> = (
  event: HookEvent<Name>,
  context: ExtensionContext,
) => HookResult<Name> | Promise<HookResult<Name>>;
