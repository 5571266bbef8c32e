import { setImmediate as nextTurn } from "node:timers/promises";
import type { AgentState } from "../../../state/state.ts";
import { definitionOf } from "../../settings/agents/definition.ts";
import { checkBounds } from "../agent/bounds.ts";
import type { Run } from "../run.ts";
import { LEFT_BEHIND } from "./outcome.ts";
import { hasFailedBefore, retryAgent } from "./retry.ts";

/** How long a workflow's own timers and commands are waited for, in all, to learn whether it needs a failure. */
const MAX_IDLE_WAIT_MS = 10_000;

/**
 * Decides which of its failed steps a resumed workflow tries again. A failure that later steps were built on must stay,
 * and the order of events cannot show that, since they may belong to another branch. So the failure is held back: if
 * the workflow asks for all later steps without it, nothing was built on it.
 */
export class StepRetries {
  readonly #run: Run;
  readonly #untilIdle: (limitMs: number) => Promise<void>;
  /** The steps of earlier starts that this one has yet to ask for, oldest first. */
  readonly #unasked: Set<AgentState>;
  /** Each resolves to whether its step is tried again. */
  readonly #held = new Map<AgentState, PromiseWithResolvers<boolean>>();
  #waitLeftMs = MAX_IDLE_WAIT_MS;
  #isWatching = false;
  #traffic = 0;

  /** `untilIdle` resolves when the workflow has nothing left to do but wait for steps. */
  constructor(run: Run, untilIdle: (limitMs: number) => Promise<void>) {
    this.#run = run;
    this.#untilIdle = untilIdle;
    this.#unasked = new Set(run.writer.state.topLevel);
  }

  /** The workflow has asked for a step or been given one, so it may not be idle. */
  noteTraffic(): void {
    this.#traffic++;
  }

  /** Resolves once it is settled whether this step is continued, and it has been if so. */
  async retryIfDue(step: AgentState): Promise<void> {
    const { writer, settings } = this.#run;
    const isFirstAsk = this.#unasked.delete(step);
    const isCertain = isFirstAsk && this.#endedTheRunOrWasCutShort(step);
    if (isFirstAsk && !isCertain && hasFailedBefore(writer.state, step)) this.#held.set(step, Promise.withResolvers());
    const held = this.#held.get(step);
    this.#releaseUnneeded();
    if (!this.#isWatching && this.#held.size > 0) this.#watch().catch(() => {}); // The workflow's end says why.
    const isDue = isCertain || (await held?.promise);
    if (!isDue || !step.ended) return;
    this.#run.decided.throwIfAborted();
    checkBounds(settings, definitionOf(settings, step.name), step);
    retryAgent(writer, step);
  }

  #endedTheRunOrWasCutShort({ id, ended }: AgentState): boolean {
    const { failedStep, seq = 0 } = this.#run.writer.state.lastFailure ?? {};
    return ended !== undefined && (ended.message === LEFT_BEHIND || (id === failedStep && ended.seq < seq));
  }

  #releaseUnneeded(): void {
    if (this.#held.size === 0) return;
    const newestUnasked = [...this.#unasked].at(-1)?.createdSeq ?? 0;
    for (const step of this.#held.keys()) if (endSeq(step) > newestUnasked) this.#release(step, true);
  }

  /** While the workflow is stuck short of a step that it took before, it gets the failure that came last before that. */
  async #watch(): Promise<void> {
    this.#isWatching = true;
    while (this.#held.size > 0) {
      const traffic = this.#traffic;
      await this.#run.writer.written().then(() => nextTurn()); // The steps that are ready go out first.
      const since = performance.now();
      await this.#untilIdle(Math.max(0, this.#waitLeftMs));
      this.#waitLeftMs -= performance.now() - since;
      if (traffic !== this.#traffic) continue;
      const held = [...this.#held.keys()].sort((a, b) => endSeq(a) - endSeq(b));
      const missing = this.#unasked.values().find(({ createdSeq }) => held[0] && createdSeq > endSeq(held[0]));
      const needed = missing && held.findLast((step) => endSeq(step) < missing.createdSeq);
      if (needed) this.#release(needed, false);
    }
    this.#isWatching = false;
  }

  #release(step: AgentState, isRetried: boolean): void {
    this.#held.get(step)?.resolve(isRetried);
    this.#held.delete(step);
  }
}

const endSeq = ({ ended }: AgentState) => ended?.seq ?? 0;
