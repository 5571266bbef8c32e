import ms from "ms";
import type { ToolCall, ToolResult } from "../../../../protocol/conversation.ts";
import { limitResult } from "../../../../protocol/result-limit.ts";
import type { RecordingScope } from "../../../../protocol/supervision.ts";
import { Countdown } from "../../../../system/countdown.ts";
import { isRecord } from "../../../../system/is-record.ts";
import { ApprovalExpired } from "../../attempt/person.ts";
import type { AttemptContext } from "../runtime.ts";
import type { StopReason } from "./stops.ts";

const UNFINISHED = "This call was interrupted, and its outcome is unknown.";

interface ExternalCall {
  /** The program's own ids, of this call and of the one that made it. */
  id: string;
  within?: string;
  tool: string;
  args: Record<string, unknown>;
  /** The program itself keeps this call's time. */
  isTimed?: boolean;
  /** What it may change, if anything. */
  changes?: RecordingScope;
  /** In epoch milliseconds, for a call that does not wait for its start to be recorded. */
  beganAt?: number;
}

interface OpenCall extends ExternalCall {
  span: string;
  clock: Countdown;
  output: string;
  beganAt: number;
  timeout?: string;
  hasAsked?: boolean;
}

/** An external agent's calls, by the program's own ids, and what it asks of the person. */
export class Calls {
  /** While it is set, a call that does not succeed has been interrupted. */
  stoppedBy?: StopReason;
  readonly #context: AttemptContext;
  readonly #onTimeout: (note: string) => void;
  readonly #open: OpenCall[] = [];
  /** The calls of its latest reply that have not started, with the ids that the journal gave them. */
  #expected: (ToolCall & { journalId?: string })[] = [];
  /** The spans of open dialogs, each with the span that it lies in. */
  readonly #dialogs = new Map<string, string | undefined>();
  #isStopped = false;

  constructor(context: AttemptContext, onTimeout: (note: string) => void) {
    this.#context = context;
    this.#onTimeout = onTimeout;
  }

  get areOpen(): boolean {
    return this.#open.length > 0 || this.#dialogs.size > 0;
  }

  expect(calls: ToolCall[], ids: string[]): void {
    this.#expected = calls.map((call, index) => ({ ...call, journalId: ids[index] }));
  }

  async start(call: ExternalCall): Promise<void> {
    const { supervision, external } = this.#context;
    const { id, tool, args } = call;
    const expected = this.#expected.find((each) => each.id === id);
    this.#expected = this.#expected.filter((each) => each !== expected);
    const limitMs = call.isTimed ? null : external.timeouts.tool;
    const { span } = await supervision.startTool({
      toolCallId: expected?.journalId ?? (external.isFreeCallId(id) ? id : undefined),
      tool,
      args,
      replaySafe: false,
      timeoutMs: limitMs ?? undefined,
      within: this.#find(call.within)?.span,
    });
    if (call.changes) await supervision.recordChanges({ span, ...call.changes });
    const timedOut = () => {
      open.timeout = `timed out after ${ms(limitMs ?? 0)}`;
      this.#onTimeout(`Your call of ${tool} ${open.timeout}, and was stopped. Go on with your task.`);
    };
    const clock = new Countdown(this.#isStopped ? null : limitMs, timedOut, () => this.#dialogs.size === 0);
    const open: OpenCall = { ...call, span, clock, output: "", beganAt: call.beganAt ?? Date.now() };
    this.#open.push(open);
  }

  /** `output` is all that the call has to show so far. */
  async show(id: string, output: string): Promise<void> {
    const call = this.#find(id);
    if (!call) return;
    const text = output.startsWith(call.output) ? output.slice(call.output.length) : output;
    call.output = output;
    await this.#context.supervision.stream({ span: call.span, text });
  }

  async end(
    id: string,
    result: ToolResult,
    { essence, endedAt = Date.now() }: { essence?: string; endedAt?: number } = {},
  ): Promise<void> {
    const call = this.#find(id);
    if (!call) return;
    const { supervision, assignment } = this.#context;
    this.#open.splice(this.#open.indexOf(call), 1);
    call.clock.stop();
    this.withdrawInputs(call.span);
    const stoppedBy = result.isError && !call.timeout ? this.stoppedBy : undefined;
    const why = call.timeout
      ? `This call ${call.timeout}`
      : stoppedBy === "interrupt" && "A person interrupted this call.";
    const soFar = stoppedBy && !result.text.includes(call.output.trim()) && call.output.trimEnd();
    const text = result.isError ? [soFar, result.text, why].filter(Boolean).join("\n") : result.text;
    await supervision.endTool({
      span: call.span,
      result: { ...result, text: limitResult(text, assignment) },
      essence,
      isInterrupted: stoppedBy && true,
      ranMs: endedAt - call.beganAt,
    });
  }

  /** Every call that a model makes is recorded, also one that its program dropped. */
  async endAll(): Promise<void> {
    for (const { id, name, args } of this.#expected) await this.start({ id, tool: name, args });
    for (const { id } of this.#open.toReversed()) await this.end(id, { text: UNFINISHED, isError: true });
  }

  /** Asks the person whether the call `id` may run. Without one, it is the latest call that asks. */
  async approve(text: string, { id, timeoutMs }: { id?: string; timeoutMs?: number }): Promise<Verdict> {
    const { supervision } = this.#context;
    const call = id === undefined ? this.#open.at(-1) : this.#find(id);
    const approve = (span: string) =>
      supervision.approve({ span, text }).catch((error) => {
        if (error instanceof ApprovalExpired) return { expired: error.message };
        throw error;
      });
    // An answer would serve its call for the same request again, so a second request gets a call of its own.
    if (!call || call.hasAsked) {
      let verdict: Verdict = false;
      await this.#asCall(text, call, timeoutMs, async (span) => {
        verdict = await approve(span);
        return typeof verdict === "object"
          ? { text: verdict.expired, isError: true }
          : { text: verdict ? "allow" : "deny" };
      });
      return verdict;
    }
    call.hasAsked = true;
    return this.#dialog(call.span, call.span, timeoutMs, approve);
  }

  /** Resolves to undefined when nobody answers. */
  async ask(question: string, timeoutMs?: number): Promise<string | undefined> {
    const serve = (span: string) => this.#context.supervision.serve({ span, args: { question } });
    const { text, isError } = await this.#asCall(question, this.#open.at(-1), timeoutMs, serve);
    return isError ? undefined : text;
  }

  /** Those inside one call, or all. */
  withdrawInputs(within?: string): void {
    if (this.#isStopped) return;
    for (const [span, outer] of this.#dialogs)
      if (within === undefined || within === outer) this.#context.external.withdrawInputs(span);
  }

  stop(): void {
    this.#isStopped = true;
    for (const { clock } of this.#open) clock.stop();
  }

  async #asCall(
    question: string,
    outer: OpenCall | undefined,
    timeoutMs: number | undefined,
    wait: (span: string) => Promise<ToolResult>,
  ): Promise<ToolResult> {
    const { supervision } = this.#context;
    const within = outer?.span;
    const { span } = await supervision.startTool({ tool: "ask", args: { question }, replaySafe: false, within });
    const result = await this.#dialog(span, within, timeoutMs, wait);
    await supervision.endTool({ span, result, isInterrupted: result.isError && this.stoppedBy && true });
    return result;
  }

  async #dialog<Answer>(
    span: string,
    within: string | undefined,
    timeoutMs: number | undefined,
    wait: (span: string) => Promise<Answer>,
  ): Promise<Answer> {
    const clock = new Countdown(
      timeoutMs ?? null,
      () => this.#isStopped || this.#context.external.withdrawInputs(span),
    );
    this.#dialogs.set(span, within);
    try {
      return await wait(span);
    } finally {
      clock.stop();
      this.#dialogs.delete(span);
      // The time that a person takes is not the call's.
      for (const call of this.#open) if (call.span === within) call.beganAt = Date.now();
    }
  }

  #find(id: string | undefined): OpenCall | undefined {
    return this.#open.find((call) => call.id === id);
  }
}

/** `expired` has the words for a request that nobody answered in time. */
type Verdict = boolean | { expired: string };

export function argsOf(given: unknown): Record<string, unknown> {
  if (given === undefined || given === null) return {};
  return isRecord(given) ? { ...given } : { input: given };
}
