import { causeOfEnding } from "../../../../protocol/causes.ts";
import type { Part } from "../../../../protocol/conversation.ts";
import type { ModelOutcome } from "../../../../protocol/supervision.ts";
import { parseJson } from "../../../../system/text/parse-json.ts";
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
  | { type: "entry_appended"; entry: UsageEntry | { type: "custom" } }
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

export interface PiState {
  model?: PiModel;
  sessionFile?: string;
  messageCount: number;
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

/** What Pi or an extension has spent beside the conversation. */
export interface UsageEntry {
  type: "usage";
  kind: string;
  provider: string;
  model: string;
  usage: PiUsage;
}

interface AssistantMessage {
  role: "assistant";
  content: Block[];
  /** The one that was asked, which under a virtual model is not the one that was selected. */
  provider: string;
  model: string;
  responseModel?: string;
  stopReason: "stop" | "length" | "toolUse" | "error" | "aborted";
  /** The server's own. */
  rawStopReason?: string;
  errorMessage?: string;
  usage: PiUsage;
}

type Block =
  | { type: "text"; text: string; textSignature?: string }
  | { type: "thinking"; thinking: string }
  | { type: "toolCall"; id: string; name: string; arguments: unknown }
  | { type: "image" };

interface Output {
  content?: Block[];
}

export function outcomeOf(message: AssistantMessage, model: string): ModelOutcome {
  const { stopReason, rawStopReason = "", errorMessage = "Pi gave no reason" } = message;
  const routed = `${message.provider}/${message.model}` === model ? undefined : message.model;
  const about = { responseModel: message.responseModel ?? routed, finishReason: stopReason };
  const cause = causeOfEnding(rawStopReason);
  if (stopReason === "error" || stopReason === "aborted")
    return { ...about, failure: { ...failureIn(errorMessage), ...(cause && { cause }) } };
  const parts = message.content.flatMap(partOf);
  // Pi takes a turn that its server has paused for a finished one.
  const cutOff = stopReason === "length" || rawStopReason === "pause_turn" || undefined;
  if (parts.some((part) => part.type === "call" || (part.type === "text" && part.text.trim())))
    return { ...about, reply: { model, parts, cutOff } };
  const failure = cause
    ? { cause, message: `The server ended the reply with "${rawStopReason}".` }
    : { cause: "empty" as const, message: "The reply had no text and no call" };
  return { ...about, failure };
}

/** Pi counts the cache apart from the input, and gives 0 for what it does not know. An extension may leave any of it out. */
export function spendingOf(usage: Partial<PiUsage> | undefined): Pick<ModelOutcome, "tokens" | "cost"> {
  const count = (value: unknown) => (typeof value === "number" && value > 0 ? value : 0);
  const [cachedInput, cacheWrite, output] = [count(usage?.cacheRead), count(usage?.cacheWrite), count(usage?.output)];
  const tokens = { input: count(usage?.input) + cachedInput + cacheWrite, cachedInput, cacheWrite, output };
  const cost = count(usage?.cost?.total) || undefined;
  return tokens.input + output > 0 || cost ? { tokens, cost } : {};
}

export function textIn(output: Output | undefined): string {
  return (output?.content ?? []).map((block) => (block.type === "text" ? block.text : `[${block.type}]`)).join("\n");
}

function partOf(block: Block): Part | [] {
  if (block.type === "text") {
    const signature = parseJson(block.textSignature ?? "") as { phase?: string } | null | undefined;
    return { type: "text", text: block.text, aside: signature?.phase === "commentary" || undefined };
  }
  if (block.type === "thinking") return { type: "reasoning", text: block.thinking };
  return block.type === "toolCall"
    ? { type: "call", id: block.id, name: block.name, args: argsOf(block.arguments) }
    : [];
}
