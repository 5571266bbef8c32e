import type { Part } from "../../../../protocol/conversation.ts";
import type { ExternalNotes, ModelOutcome } from "../../../../protocol/supervision.ts";
import { argsOf } from "../external/calls.ts";
import { failureIn } from "../external/failure.ts";

// The part of Pi's RPC that Brood reads. Pi's own docs/json.md and docs/rpc-commands.md have the whole.

export type PiEvent =
  | { type: "turn_start" | "agent_settled" }
  | { type: "message_update"; assistantMessageEvent: { type: string; delta?: string } }
  | { type: "message_end"; message: AssistantMessage | { role: "toolResult" | "user"; usage?: PiUsage } }
  | { type: "tool_execution_start"; toolCallId: string; parentToolCallId?: string; toolName: string; args: unknown }
  | { type: "tool_execution_update"; toolCallId: string; partialResult?: Output }
  | { type: "tool_execution_end"; toolCallId: string; result?: Output; isError: boolean }
  | { type: "auto_retry_start"; delayMs: number; errorMessage: string }
  | { type: "compaction_start"; reason: "manual" | "threshold" | "overflow" }
  | { type: "compaction_end"; result?: { summary: string; usage?: PiUsage }; errorMessage?: string }
  | { type: "extension_error"; extensionPath: string; error: string }
  | Dialog
  | Response;

export interface Response<Data = unknown> {
  type: "response";
  id?: string;
  command: string;
  data?: Data;
  error?: string;
}

export interface Dialog {
  type: "extension_ui_request";
  id: string;
  method: string;
  title?: string;
  message?: string;
  options?: string[];
  prefill?: string;
  placeholder?: string;
  notifyType?: string;
  timeout?: number;
}

export interface PiModel {
  provider: string;
  id: string;
  contextWindow?: number;
  cost?: { input: number; output: number };
}

export interface PiUsage {
  input: number;
  output: number;
  cacheRead: number;
  cacheWrite: number;
  cost: { total: number };
}

interface AssistantMessage {
  role: "assistant";
  content: Block[];
  responseModel?: string;
  stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
  errorMessage?: string;
  usage: PiUsage;
}

type Block =
  | { type: "text"; text: string }
  | { type: "thinking"; thinking: string }
  | { type: "toolCall"; id: string; name: string; arguments: unknown }
  | { type: "image" };

interface Output {
  content?: Block[];
}

export function outcomeOf(message: AssistantMessage, model: string): ModelOutcome {
  const { stopReason, responseModel, errorMessage = "Pi gave no reason" } = message;
  const about = { responseModel, finishReason: stopReason };
  if (stopReason === "error" || stopReason === "aborted") return { ...about, failure: failureIn(errorMessage) };
  const parts = message.content.flatMap(partOf);
  if (!parts.some((part) => part.type === "call" || (part.type === "text" && part.text.trim())))
    return { ...about, failure: { cause: "empty", message: "The reply had no text and no call" } };
  return { ...about, reply: { model, parts, cutOff: stopReason === "length" || undefined } };
}

/** Pi counts the cache apart from the input, and gives 0 for what it does not know. */
export function spendingOf(usages: PiUsage[]): Pick<ModelOutcome & ExternalNotes, "tokens" | "cost"> {
  const sum = (count: (usage: PiUsage) => number) => usages.reduce((total, usage) => total + (count(usage) || 0), 0);
  const tokens = {
    input: sum(({ input, cacheRead, cacheWrite }) => input + cacheRead + cacheWrite),
    cachedInput: sum(({ cacheRead }) => cacheRead),
    cacheWrite: sum(({ cacheWrite }) => cacheWrite),
    output: sum(({ output }) => output),
  };
  return tokens.input + tokens.output > 0 ? { tokens, cost: sum(({ cost }) => cost?.total) || undefined } : {};
}

export function textIn(output: Output | undefined): string {
  return (output?.content ?? []).map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");
}

function partOf(block: Block): Part | [] {
  if (block.type === "text") return { type: "text", text: block.text };
  if (block.type === "thinking") return { type: "reasoning", text: block.thinking };
  return block.type === "toolCall"
    ? { type: "call", id: block.id, name: block.name, args: argsOf(block.arguments) }
    : [];
}
