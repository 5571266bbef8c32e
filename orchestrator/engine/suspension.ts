import { setMaxListeners } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isWait } from "../../protocol/delegation.ts";
import { type Failure, isOutage } from "../../protocol/failure.ts";
import { isEnding, isFinished } from "../../state/display-state.ts";
import { isResumedAfter } from "../../state/keep-alive.ts";
import type { AgentState } from "../../state/state.ts";
import type { RunWriter } from "../store/run-writer.ts";
import type { Slots } from "./slots.ts";

const POLL_MS = 25;
/** A grace that lets running requests and calls finish. Each has a time limit of its own. */
export const UNTIL_CALLS_END = Number.POSITIVE_INFINITY;
/** An outage whose suspension takes longer is explained meanwhile. */
const EXPLAIN_MS = 2000;

export type SuspensionReason = Pick<Failure, "cause" | "message"> & { signal?: string; failedModels?: string[] };

export const ASKED_TO_STOP: SuspensionReason = { cause: "user", message: "A person suspended the run" };
export const HANDED_OVER: SuspensionReason = { cause: "handover", message: "Its machine has handed the run over" };

export function reasonFor({
  signal,
  message = ASKED_TO_STOP.message,
}: {
  signal?: string;
  message?: string;
}): SuspensionReason {
  return signal ? { cause: "signal", message: signal, signal } : { cause: "user", message };
}

/** Stops a whole run in two steps: first nothing new begins, then whatever is still running is interrupted. */
export class Suspension {
  /** Set from the first step on. */
  reason?: SuspensionReason;
  readonly #slots: Slots;
  readonly #writer: RunWriter;
  readonly #stop = new AbortController();

  constructor(slots: Slots, writer: RunWriter) {
    this.#writer = writer;
    this.#slots = slots;
    setMaxListeners(0, this.#stop.signal);
  }

  /** Aborts at the second step. */
  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  /** The grace of a person or a hand-over is for what is running. A call that began now could be cut off, where it can wait for the resume. */
  get holdsCalls(): boolean {
    return this.reason?.cause === "user" || this.reason?.cause === "handover";
  }

  /** The first reason stands, unless a later one allows no grace. A person can still cut a grace short. */
  begin(reason: SuspensionReason, graceMs = 0): void {
    this.#cancelResume(reason);
    if (this.signal.aborted || (this.reason && graceMs > 0 && reason.cause !== "user")) return;
    if (graceMs === 0 || !this.reason) this.reason = reason;
    if (graceMs === 0) this.#stop.abort();
    else void this.#drain(graceMs);
  }

  /** Recorded at once, so that it holds if an outage has come first, or the supervisor dies on the way. */
  #cancelResume({ cause, message, signal }: SuspensionReason): void {
    const { keepAlive, resumeCancelled, ended } = this.#writer.state;
    if (resumeCancelled || ended || isResumedAfter(cause)) return;
    if (keepAlive) this.#writer.record({ type: "resume.cancelled", cause, message, signal });
    // After a second Ctrl-C, `resume --all` would take it for a run whose supervisor died.
    else if (cause === "user" || cause === "signal") this.#writer.record({ type: "resume.cancelled" });
  }

  async #drain(graceMs: number): Promise<void> {
    const isWorking = (agent: AgentState) =>
      agent.modelRequest ||
      isFinished(agent) ||
      (this.holdsCalls ? agent.tools.values().some((call) => !isWait(call)) : agent.calls.size + agent.tools.size > 0);
    // An agent that is about to end may take the run's outcome with it.
    const isBusy = () =>
      this.#slots.holders.values().some((agent) => agent.attempt && isWorking(agent)) ||
      this.#writer.state.agents.values().some(isEnding);
    const deadline = performance.now() + graceMs;
    const explaining = setTimeout(() => this.#explainOutage(), EXPLAIN_MS);
    while (performance.now() < deadline && !this.signal.aborted && isBusy()) await sleep(POLL_MS);
    clearTimeout(explaining);
    this.#stop.abort();
  }

  #explainOutage(): void {
    const { cause, message } = this.reason ?? {};
    const { id, aborting, ended } = this.#writer.state;
    if (!isOutage(cause) || aborting || ended) return;
    this.#writer.warnOnce({
      message: `The run is suspended once its running requests and calls have finished (${cause}): ${message}. To stop them now: brood suspend ${id}`,
    });
  }
}
