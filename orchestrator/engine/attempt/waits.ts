import { pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Slot } from "../slots.ts";

export const whyWaitEnded = ({ isInterrupted }: AgentState) =>
  `the wait ended because ${isInterrupted ? "a person interrupted it" : "there is a message for you"}`;

/** The calls of one attempt that wait for other agents or for a person. While no other is left, the agent holds no slot. */
export class Waits {
  readonly #spans = new Set<string>();
  /** The open call that has taken each letter. Until that call ends, the letter is still in the inbox. */
  readonly #takers = new Map<number, string>();
  readonly #writer: RunWriter;
  readonly #agent: AgentState;
  readonly #slot: Slot;
  readonly #signal: AbortSignal;

  constructor(writer: RunWriter, agent: AgentState, slot: Slot, signal: AbortSignal) {
    this.#writer = writer;
    this.#agent = agent;
    this.#slot = slot;
    this.#signal = signal;
  }

  /** Throws when the attempt ends first. */
  async until(span: string, condition: () => unknown): Promise<void> {
    if (condition()) return;
    this.#spans.add(span);
    this.releaseSlotIfIdle();
    await this.#writer.until(condition, this.#signal);
    this.#spans.delete(span);
    this.#signal.throwIfAborted();
  }

  /** Has a call's result stand for a letter, unless another's does. Returns whether it does. */
  take(span: string, letter: number): boolean {
    if (this.#takers.has(letter) || !this.#agent.inbox.some(({ id }) => id === letter)) return false;
    this.#takers.set(letter, span);
    return true;
  }

  /** Forgets the call's letters and returns their ids. */
  takenBy(span: string): number[] | undefined {
    const ids = [...this.#takers].filter(([, taker]) => taker === span).map(([id]) => id);
    for (const id of ids) this.#takers.delete(id);
    return ids.length > 0 ? ids : undefined;
  }

  releaseSlotIfIdle(): void {
    if (this.#spans.size === 0 || this.#slot.isQueued) return;
    const open = [...this.#agent.tools.values()];
    const byParent = Map.groupBy(open, ({ parentSpan }) => parentSpan);
    const isWaiting = (span: string): boolean => {
      const inner = byParent.get(span) ?? [];
      return this.#spans.has(span) || (inner.length > 0 && inner.every((call) => isWaiting(call.span)));
    };
    const waitingIds = new Set(open.filter(({ span }) => isWaiting(span)).map(({ toolCallId }) => toolCallId));
    // A call that has not begun is about to, unless an approval holds it up.
    const isHeldUp = pendingInputsOf(this.#writer.state, this.#agent).some(({ kind }) => kind === "approval");
    const openIds = new Set(open.map(({ toolCallId }) => toolCallId));
    const isIdle = (id: string) => waitingIds.has(id) || (isHeldUp && !openIds.has(id));
    if (this.#agent.calls.keys().every(isIdle)) this.#slot.release();
  }
}
