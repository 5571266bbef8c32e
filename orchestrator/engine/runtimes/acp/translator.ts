import type { PromptResponse, SessionUpdate, ToolCallUpdate } from "@agentclientprotocol/sdk/unstable";
import type { Part } from "../../../../protocol/conversation.ts";
import type { Failure } from "../../../../protocol/failure.ts";
import type { ModelOutcome } from "../../../../protocol/supervision.ts";
import { argsOf } from "../external/calls.ts";
import { failureIn } from "../external/failure.ts";
import type { Recorder } from "../external/recorder.ts";
import type { AttemptContext } from "../runtime.ts";
import { outputOf } from "./content.ts";
import { argsEssence, hasArgs, isOver, type KnownCall, KnownCalls } from "./known-calls.ts";
import { countsThoughtsApart, tellsOfError } from "./quirks.ts";
import { Spending, tokensOf } from "./spending.ts";
import { MAX_CHARACTERS, Words } from "./words.ts";

/** An agent tells of a call and goes ahead, so the call may have begun this long before that is read. */
const NOTICE_MS = 1000;
const READING_KINDS = ["read", "search", "think", "fetch", "switch_mode"];

export interface PromptEnd {
  ending: PromptResponse | Failure;
  /** Whether Brood had cancelled it by then. Some agents say `end_turn` even so. */
  wasCancelled: boolean;
}

const newPrompt = () => ({
  calls: new KnownCalls(),
  /** What led up to a call whose start is not recorded yet. */
  leadUp: undefined as Part[] | undefined,
  lastWords: "",
  hasReplied: false,
  isError: false,
});

/**
 * Records an ACP agent's updates as Brood's events. The protocol shows no model requests, so each stretch in which
 * no call runs is recorded as one. It ends with the next call, or with the answer.
 */
export class AcpTranslator {
  readonly #recorder: Recorder;
  readonly #context: AttemptContext;
  readonly #inbox: { receivedAt: number };
  readonly #spending: Spending;
  readonly #text = new Words("text");
  readonly #reasoning = new Words("reasoning");
  #prompt = newPrompt();

  constructor(recorder: Recorder, context: AttemptContext, inbox: { receivedAt: number }) {
    this.#inbox = inbox;
    this.#recorder = recorder;
    this.#context = context;
    this.#spending = new Spending(context.external.costSoFar);
  }

  /** Whether the agent has shown that it has this prompt. */
  get hasReplied(): boolean {
    return this.#prompt.hasReplied;
  }

  get unreported(): number {
    return this.#spending.unreported;
  }

  /** When `startCalls` has one to start, in epoch milliseconds. */
  get dueAt(): number {
    return Math.min(...this.#prompt.calls.waiting.map(({ dueAt }) => dueAt));
  }

  /** Resolves to whether this ends a turn. */
  async record(update: SessionUpdate): Promise<boolean> {
    let text = "";
    switch (update.sessionUpdate) {
      case "tool_call":
        this.#prompt.calls.announce(update.toolCallId);
        return this.#recordCall(update);
      case "tool_call_update":
        return this.#recordCall(update);
      case "agent_message_chunk":
        this.#prompt.hasReplied = true;
        text = this.#text.add(update);
        break;
      case "agent_thought_chunk":
        text = this.#reasoning.add(update);
        break;
      case "usage_update":
        this.#spending.note(update);
        break;
      default:
        this.#prompt.isError ||= tellsOfError(update);
    }
    await this.#recorder.stream(text);
    return false;
  }

  /** Resolves to all that is known of a call for which the agent asks permission. */
  async startAtOnce(update: ToolCallUpdate): Promise<ToolCallUpdate> {
    this.#prompt.calls.announce(update.toolCallId);
    const call = this.#prompt.calls.update(update, this.#inbox.receivedAt);
    if (call) await this.#startUpTo(call);
    return call ?? update;
  }

  /** Records the start of each call that would not wait for its arguments beyond `time`. */
  async startCalls(time = Infinity): Promise<void> {
    for (const call of this.#prompt.calls.waiting) if (call.dueAt <= time) await this.#start(call);
  }

  async settle({ ending, wasCancelled }: PromptEnd, program: string): Promise<void> {
    const recorder = this.#recorder;
    const stopReason = "stopReason" in ending ? ending.stopReason : undefined;
    // Once it has been cancelled for a message or a call's timeout, what it still says is no answer.
    const isDropped = recorder.isCancelling && !recorder.hasRequest && stopReason !== "refusal";
    await this.startCalls();
    const usage = "stopReason" in ending ? ending.usage : undefined;
    this.#spending.endPrompt(usage ? tokensOf(usage, countsThoughtsApart(program)) : undefined, this.hasReplied);
    const result = isDropped ? undefined : this.#outcomeOf({ ending, wasCancelled });
    const outcome = result && { ...result, ...this.#spending.take(result, recorder.stopReason !== undefined) };
    // An answer that was whole before the cancellation opens the next reply.
    if (isDropped && !wasCancelled && stopReason === "end_turn" && !this.#prompt.isError) this.#text.endMessage();
    else this.#takeWords();
    this.#text.forgetId();
    this.#prompt = newPrompt();
    if (outcome?.reply && outcome.cost === undefined && this.#context.external.needsPrice(recorder.model.name)) {
      const message = `${recorder.model.name} does not say what it costs, so the cost limit does not count it.`;
      await this.#context.supervision.warn({ message });
    }
    await recorder.settle(outcome);
  }

  async #recordCall(update: ToolCallUpdate): Promise<boolean> {
    const recorder = this.#recorder;
    const { calls } = this.#prompt;
    const call = calls.update(update, this.#inbox.receivedAt);
    if (!call) return false;
    if (!call.startedWith && call.dueAt > this.#inbox.receivedAt) {
      if (recorder.hasRequest && call.dueAt < Infinity) this.#prompt.leadUp ??= this.#takeWords();
      await recorder.stream("");
      return false;
    }
    await this.#startUpTo(call);
    if (!isOver(call)) {
      await recorder.calls.show(call.toolCallId, outputOf(call));
      return false;
    }
    const areArgsLate = hasArgs(call) && call.startedWith !== argsEssence(call);
    const note = areArgsLate && `Its arguments, which came after its start: ${JSON.stringify(call.rawInput)}`;
    const text = [note, outputOf(call)].filter(Boolean).join("\n");
    const ending = { essence: calls.end(call), endedAt: this.#inbox.receivedAt };
    await recorder.calls.end(call.toolCallId, { text, isError: call.status === "failed" }, ending);
    const endsTurn = !recorder.calls.areOpen && calls.waiting.length === 0;
    if (endsTurn) calls.endTurn();
    return endsTurn;
  }

  /** Others that have their arguments wait no longer, so that calls keep their order and their own changes. */
  async #startUpTo(call: KnownCall): Promise<void> {
    for (const each of this.#prompt.calls.waiting) if (each === call || hasArgs(each)) await this.#start(each);
    if (!call.startedWith) await this.#start(call);
  }

  async #start(call: KnownCall): Promise<void> {
    const recorder = this.#recorder;
    const { toolCallId: id, name, kind, title, rawInput, locations, since, beganAt } = call;
    const tool = name ?? kind ?? "tool";
    const args = argsOf(hasArgs(call) ? rawInput : { title, path: locations?.[0]?.path });
    call.startedWith = argsEssence(call);
    if (recorder.hasRequest) {
      const parts: Part[] = [...(this.#prompt.leadUp ?? this.#takeWords()), { type: "call", id, name: tool, args }];
      this.#prompt.leadUp = undefined;
      this.#prompt.hasReplied = true;
      await recorder.endRequest({ reply: { model: recorder.model.name, parts }, ...this.#spending.takeForCall() });
    }
    const changes = { wholeFolder: true, since: since - NOTICE_MS, isLate: call.isLate || undefined };
    await recorder.calls.start({
      id,
      tool,
      args,
      beganAt,
      changes: READING_KINDS.includes(kind ?? "") ? undefined : changes,
    });
  }

  #outcomeOf({ ending, wasCancelled }: PromptEnd): ModelOutcome {
    if ("cause" in ending) return { failure: ending };
    const { stopReason: finishReason } = ending;
    const said = this.#text.text.trim();
    const failed = (cause: Failure["cause"], message: string) => ({ finishReason, failure: { cause, message } });
    if (finishReason === "refusal") return failed("refusal", said || "The agent refused to go on");
    if (finishReason === "max_turn_requests")
      return failed("turns", "The agent reached its program's own limit of turns");
    if (this.#prompt.isError) return { failure: failureIn(said || "The agent's program met an error") };
    const cutOff = finishReason === "max_tokens" || undefined;
    if (cutOff && !said) return failed("empty", "The agent reached its limit of tokens before it had an answer");
    const reasoning = this.#takeWords().filter(({ type }) => type === "reasoning");
    // An agent may give its answer and then make one last call, such as to tick off its plan.
    const text = this.#prompt.lastWords;
    if (wasCancelled || finishReason === "cancelled" || !text)
      return failed("empty", "The agent stopped with no answer");
    if (text.length >= MAX_CHARACTERS) return failed("length", "The answer is larger than 16 MB");
    const parts: Part[] = [...reasoning, { type: "text", text }];
    return { finishReason, reply: { model: this.#recorder.model.name, parts, cutOff } };
  }

  #takeWords(): Part[] {
    if (this.#text.text.trim()) this.#prompt.lastWords = this.#text.whole;
    return [...this.#reasoning.take(), ...this.#text.take()];
  }
}
