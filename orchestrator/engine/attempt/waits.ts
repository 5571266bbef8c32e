import { pendingInputsOf } from "../../../state/display-state.ts";
import type { AgentState } from "../../../state/state.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { Slot } from "../slots.ts";

/** The calls of one attempt that wait for other agents or for a person. While no other is left, the agent holds no slot. */
export class Waits {
  readonly #spans = new Set<string>();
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
