import type { PromptResponse, SessionUpdate, ToolCallContent, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Part } from "../../../../protocol/conversation.ts";
import type { Failure } from "../../../../protocol/failure.ts";
import type { ModelOutcome } from "../../../../protocol/supervision.ts";
import { argsOf } from "../external/calls.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { Spending } from "./spending.ts";

/** The most text that is kept of one reply, and the most calls that are remembered of one prompt. */
const MAX_CHARACTERS = 16_000_000;
const MAX_CALLS = 10_000;
/** An agent tells of a call and goes ahead, so the call may have begun this long before that is read. */
const NOTICE_MS = 1000;
const READING_KINDS = ["read", "search", "think", "fetch", "switch_mode"];

/**
 * Records an ACP agent's updates as Brood's events. The protocol shows no model requests, so each stretch in which
 * no call runs is recorded as one. It ends with the next call, or with the answer.
 */
export class AcpTranslator {
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  readonly #inbox: { receivedAt: number };
  readonly #spending: Spending;
  /** All that is known of each call of this prompt. Updates carry only what has changed. */
  readonly #calls = new Map<string, ToolCallUpdate & { hasEnded?: boolean }>();
  #said = { text: "", reasoning: "" };
  #lastWords = "";

  constructor(recorder: Recorder, context: AttemptContext, inbox: { receivedAt: number }) {
    this.#inbox = inbox;
    this.#recorder = recorder;
    this.#context = context;
    this.#spending = new Spending(context.external.costSoFar);
  }

  /** Resolves to whether this ends a turn. */
  async record(update: SessionUpdate): Promise<boolean> {
    switch (update.sessionUpdate) {
      case "agent_message_chunk":
      case "agent_thought_chunk": {
        const kind = update.sessionUpdate === "agent_message_chunk" ? "text" : "reasoning";
        const text = update.content.type === "text" ? update.content.text : "";
        if (this.#said[kind].length < MAX_CHARACTERS) this.#said[kind] += text;
        await this.#recorder.stream(text);
        return false;
      }
      case "tool_call":
        // Some agents count their calls from 1 in each turn.
        if (this.#calls.get(update.toolCallId)?.hasEnded) this.#calls.delete(update.toolCallId);
        return this.recordCall(update);
      case "tool_call_update":
        return this.recordCall(update);
      case "usage_update":
        this.#spending.noteCost(update.cost);
        return false;
      default:
        await this.#recorder.stream("");
        return false;
    }
  }

  withKnownFields(update: ToolCallUpdate): ToolCallUpdate & { hasEnded?: boolean } {
    const { toolCallId } = update;
    const changes = Object.entries(update).filter(([, value]) => value !== undefined && value !== null);
    return { ...this.#calls.get(toolCallId), ...Object.fromEntries(changes), toolCallId };
  }

  /** A call may be announced with empty arguments while they are still being written. It starts once they are there. */
  async recordCall(update: ToolCallUpdate, { starts = false } = {}): Promise<boolean> {
    const { calls } = this.#recorder;
    const id = update.toolCallId;
    const call = this.withKnownFields(update);
    if (call.hasEnded) return false;
    if (this.#calls.size >= MAX_CALLS) this.#calls.delete(this.#calls.keys().next().value ?? id);
    this.#calls.set(id, call);

    const { status = "pending", rawInput } = call;
    const isReady = starts || status !== "pending" || JSON.stringify(rawInput) !== "{}";
    if (!calls.has(id)) await (isReady ? this.#start(call) : this.#recorder.stream(""));
    if (status !== "completed" && status !== "failed") {
      await calls.show(id, outputOf(call));
      return false;
    }
    this.#calls.set(id, { toolCallId: id, hasEnded: true });
    await calls.end(id, { text: outputOf(call), isError: status === "failed" });
    return !calls.areOpen;
  }

  async settle(ending: PromptResponse | Failure): Promise<void> {
    const recorder = this.#recorder;
    if ("usage" in ending) this.#spending.noteTokens(ending.usage);
    // Once it has been cancelled for a message or a call's timeout, what it still says is no answer.
    const isDropped = recorder.isCancelling && !recorder.hasRequest;
    const outcome = isDropped ? undefined : { ...this.#outcomeOf(ending), ...this.#spending.take() };
    this.#said = { text: "", reasoning: "" };
    this.#lastWords = "";
    this.#calls.clear();
    if (outcome?.reply && outcome.cost === undefined && this.#context.external.needsPrice(recorder.model.name)) {
      const message = `${recorder.model.name} does not say what it costs, so the cost limit does not count it.`;
      await this.#context.supervision.warn({ message });
    }
    await recorder.settle(outcome);
  }

  async #start({ toolCallId: id, name, kind, title, rawInput, locations, status }: ToolCallUpdate): Promise<void> {
    const recorder = this.#recorder;
    const tool = name ?? kind ?? "tool";
    const given = argsOf(rawInput);
    const args = Object.keys(given).length > 0 ? given : argsOf({ title, path: locations?.[0]?.path });
    if (recorder.hasRequest) {
      const parts: Part[] = [...this.#takeWords(), { type: "call", id, name: tool, args }];
      await recorder.endRequest({ reply: { model: recorder.model.name, parts }, usageFollows: true });
    }
    const isLate = status === "completed" || status === "failed" || undefined;
    const changes = { wholeFolder: true, since: this.#inbox.receivedAt - NOTICE_MS, isLate };
    await recorder.calls.start({ id, tool, args, changes: READING_KINDS.includes(kind ?? "") ? undefined : changes });
  }

  #outcomeOf(ending: PromptResponse | Failure): ModelOutcome {
    if ("cause" in ending) return { failure: ending };
    const { stopReason: finishReason } = ending;
    const failed = (cause: Failure["cause"], message: string) => ({ finishReason, failure: { cause, message } });
    if (finishReason === "refusal") return failed("refusal", this.#said.text || "The agent refused to go on");
    if (finishReason === "max_turn_requests")
      return failed("turns", "The agent reached its program's own limit of turns");
    const reasoning = this.#takeWords().filter(({ type }) => type === "reasoning");
    // Some agents say `end_turn` of a prompt that was cancelled.
    const wasCut = finishReason === "cancelled" || this.#recorder.isCancelling;
    if (wasCut || !this.#lastWords) return failed("empty", "The agent stopped with no answer");
    if (this.#lastWords.length >= MAX_CHARACTERS) return failed("length", "The answer is larger than 16 MB");
    // An agent may give its answer and then make one last call, such as to tick off its plan.
    const parts: Part[] = [...reasoning, { type: "text", text: this.#lastWords }];
    const cutOff = finishReason === "max_tokens" || undefined;
    return { finishReason, reply: { model: this.#recorder.model.name, parts, cutOff } };
  }

  #takeWords(): Part[] {
    const said = this.#said;
    this.#said = { text: "", reasoning: "" };
    if (said.text.trim()) this.#lastWords = said.text;
    return (["reasoning", "text"] as const).flatMap((type) => (said[type] ? { type, text: said[type] } : []));
  }
}

function outputOf({ content, rawOutput }: ToolCallUpdate): string {
  const shown = (content ?? []).map(describe).filter(Boolean).join("\n");
  return shown || (typeof rawOutput === "string" ? rawOutput : (JSON.stringify(rawOutput) ?? ""));
}

function describe(item: ToolCallContent): string {
  if (item.type === "diff") return `Changed ${item.path}`;
  if (item.type !== "content") return "";
  return item.content.type === "text" ? item.content.text : `[${item.content.type}]`;
}
