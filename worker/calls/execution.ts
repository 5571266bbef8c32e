import ms from "ms";
import type { CallEvent } from "../../protocol/extension.ts";
import type { CommandEnd, StartedCall } from "../../protocol/supervision.ts";
import { Countdown } from "../../system/countdown.ts";

/** How long a tool that has been told to stop may take to do so, and to say what it had. */
const STOP_MS = 4000;

/** One call that is under way: its clock, and the calls that it makes in turn. */
export class Execution {
  readonly started: StartedCall;
  readonly outer?: Execution;
  readonly stepAside: () => void;
  /** Aborts when the call's time is up, a person interrupts it, or the call that made it is over. */
  readonly signal: AbortSignal;
  command?: CommandEnd;
  /** Whether it got past the rules, the hooks and the person. */
  hasRun = false;
  /** For how long the tool itself ran. */
  ranMs = 0;
  /** Its arguments, where a hook has changed them. */
  ranWith?: CallEvent["input"];
  readonly #timeout = new AbortController();
  readonly #over = new AbortController();
  readonly #inner = new Set<Promise<unknown>>();
  #waits = 0;

  constructor(started: StartedCall, interruption: AbortSignal, outer?: Execution, stepAside = () => {}) {
    this.started = started;
    this.outer = outer;
    this.stepAside = stepAside;
    this.signal = AbortSignal.any([this.#timeout.signal, interruption, ...(outer ? [outer.#over.signal] : [])]);
  }

  /** Work that outlasts its limit is told to stop, and then abandoned. No call that it made is open afterwards. */
  async limited<Result>(limitMs: number | null, work: () => Promise<Result>): Promise<Result> {
    const { signal } = this;
    const abandoned = Promise.withResolvers<never>();
    const abandon = () => setTimeout(() => abandoned.reject(signal.reason), STOP_MS);
    const expire = () => this.#timeout.abort(new Error(`This call timed out after ${ms(limitMs ?? 0)}`));
    const clock = new Countdown(limitMs, expire, () => this.#waits === 0);
    try {
      signal.throwIfAborted();
      signal.addEventListener("abort", abandon);
      return await Promise.race([work(), abandoned.promise]);
    } catch (error) {
      throw signal.aborted ? signal.reason : error;
    } finally {
      clock.stop();
      signal.removeEventListener("abort", abandon);
      if (this.#inner.size > 0) this.#over.abort(new Error("This call was stopped, because its script had ended"));
      await Promise.allSettled(this.#inner);
    }
  }

  /** A wait for agents or a person. Only the supervisor ends it, and its clock and that of the call above stand still meanwhile. */
  async waiting<Result>(wait: () => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    const clocks = this.outer ? [this, this.outer] : [this];
    for (const each of clocks) each.#waits++;
    try {
      return await wait();
    } finally {
      for (const each of clocks) each.#waits--;
    }
  }

  /** The call as hooks see it. */
  eventFor(toolName: string, input: CallEvent["input"]): CallEvent {
    return { toolName, toolCallId: this.started.toolCallId, parentToolCallId: this.outer?.started.toolCallId, input };
  }

  adopt<Result>(call: Promise<Result>): Promise<Result> {
    this.#inner.add(call);
    return call.finally(() => this.#inner.delete(call));
  }
}
