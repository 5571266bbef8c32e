import ms from "ms";
import { callsOf } from "../../../../protocol/conversation.ts";
import type { Failure } from "../../../../protocol/failure.ts";
import type { ExternalNotes, ModelOutcome } from "../../../../protocol/supervision.ts";
import { Countdown } from "../../../../system/countdown.ts";
import type { AttemptContext } from "../runtime.ts";
import { Calls } from "./calls.ts";
import { describeStop, type StopReason } from "./stops.ts";

/** The least time that a program gets to drop what it was doing. */
const CANCEL_MS = 5000;

interface Handles {
  cancel(): void;
  onIgnored(message: string): void;
}

/** Turns what a program does into spans, and keeps the clocks that a worker would keep for itself. */
export class Recorder {
  readonly calls: Calls;
  /** The model of its next request. */
  model: { name: string; contextWindow?: number } = { name: "unknown" };
  /** Whether it has been asked to drop its prompt, and has yet to come to rest. */
  isCancelling = false;
  /** Why that was, if not for a fault or a message. What it then leaves unfinished is no failure. */
  stopReason?: StopReason;
  readonly #context: AttemptContext;
  readonly #handles: Handles;
  #request?: string;
  #stall?: Failure;
  #notes: string[] = [];
  #lastStop?: StopReason;
  /** An interrupt may have come after the step that is being prepared. */
  #isOvertaken = false;
  /** Counts its silence or, once it has been cancelled, its delay. */
  #clock?: Countdown;
  #isStopped = false;

  constructor(context: AttemptContext, handles: Handles) {
    this.#context = context;
    this.#handles = handles;
    this.calls = new Calls(context, (note) => {
      this.#notes.push(note);
      this.cancel();
    });
  }

  get hasRequest(): boolean {
    return this.#request !== undefined;
  }

  /** From here until `pause` or `settle`, the program is expected to show progress. */
  watch(limitMs = this.#context.external.timeouts.modelProgress): void {
    if (this.isCancelling) return;
    const stalled = () => {
      this.#stall = { cause: "stall", message: `Nothing came from ${this.model.name} for ${ms(limitMs ?? 0)}` };
      this.cancel();
    };
    this.#count(limitMs, stalled, () => !this.calls.areOpen);
  }

  pause(): void {
    if (!this.isCancelling) this.#clock?.stop();
  }

  startRequest(purpose: "reply" | "summary" = "reply"): void {
    const { span, silenceMs, progressMs } = this.#context.external.noteRequest(this.model, purpose);
    this.#request = span;
    this.watch(purpose === "summary" ? progressMs : (silenceMs ?? progressMs)); // A summary is not streamed.
  }

  async stream(text: string): Promise<void> {
    if (!this.isCancelling) this.#clock?.reset();
    if (this.#request) await this.#context.supervision.stream({ span: this.#request, text });
  }

  async endRequest(outcome: ModelOutcome & ExternalNotes): Promise<void> {
    const span = this.#request ?? this.#context.external.noteRequest(this.model, "reply").span;
    this.#request = undefined;
    this.watch();
    if (this.stopReason && outcome.failure && !this.#stall)
      return this.#context.external.dropRequest({ span, ...outcome });
    const ids = await this.#context.supervision.endModel({ span, ...outcome });
    if (!outcome.reply) return;
    this.#stall = undefined; // The reply crossed the cancellation.
    this.calls.expect(callsOf(outcome.reply), ids);
  }

  /** Shows the policy that a model is of no use, so that it moves on. */
  async refuseModel(name: string, message: string): Promise<void> {
    this.#request = this.#context.external.noteRequest({ name }, "reply").span;
    await this.endRequest({ failure: { cause: "setup", detail: "unusable", message } });
    this.pause();
  }

  cancel(): void {
    if (this.isCancelling) return;
    this.isCancelling = true;
    const limitMs = Math.max(CANCEL_MS, this.#context.external.timeouts.heartbeat);
    this.#count(limitMs, () => this.#handles.onIgnored(`The program did not stop within ${ms(limitMs)} when asked to`));
    this.calls.withdrawInputs();
    this.#handles.cancel();
  }

  /** `isBusy` says whether the program has anything to stop. */
  interrupt(isBusy: boolean): void {
    if (isBusy) this.stopPrompt("interrupt");
    this.#isOvertaken = true;
  }

  stopPrompt(reason: StopReason): void {
    if (this.stopReason !== "interrupt") this.stopReason = reason;
    this.calls.stoppedBy = this.stopReason;
    this.cancel();
  }

  /** Asked just before a program is set to work. If so, the supervisor must name the step anew. */
  isStepStale(): boolean {
    const isStale = this.#isOvertaken || this.isCancelling || this.#context.external.mustPause;
    this.#isOvertaken = false;
    return isStale;
  }

  /** The program has come to rest, with this outcome of its last request if that is not recorded yet. */
  async settle(outcome?: ModelOutcome & ExternalNotes): Promise<void> {
    await this.calls.endAll();
    const { tokens, cost } = outcome ?? {};
    const failure =
      this.#stall ?? (this.hasRequest && { cause: "empty" as const, message: "The agent stopped with no reply" });
    if (outcome?.reply || (outcome && !this.#stall)) await this.endRequest(outcome);
    else if (failure) await this.endRequest({ failure, tokens, cost });
    if (!this.#context.external.hasAnswered) this.#lastStop = this.stopReason ?? this.#lastStop;
    this.#stall = this.stopReason = this.calls.stoppedBy = undefined;
    this.isCancelling = false;
    this.pause();
  }

  addNotes(notes: string[]): void {
    this.#notes.push(...notes);
  }

  /** What the program must be told with its next prompt. */
  takeNotes(hasOrders: boolean): string[] {
    const stop = this.#lastStop && describeStop(this.#lastStop, hasOrders);
    this.#lastStop = undefined;
    return [...this.#notes.splice(0), ...(stop ? [stop] : [])];
  }

  stop(): void {
    this.#isStopped = true;
    this.#clock?.stop();
    this.calls.stop();
  }

  #count(limitMs: number | null, onExpiry: () => void, counts?: () => boolean): void {
    this.#clock?.stop();
    if (!this.#isStopped) this.#clock = new Countdown(limitMs, onExpiry, counts);
  }
}
