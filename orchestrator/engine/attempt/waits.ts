import { requestsOf } from "../../../state/activity.ts";
import type { AgentState } from "../../../state/state.ts";
import type { Ledger } from "../../store/run-writer.ts";
import type { Place } from "../slots.ts";

/** The calls of one attempt that wait for other agents or for a person. While no other is left, the agent holds no place. */
export class Waits {
  readonly #spans = new Set<string>();
  readonly #ledger: Ledger;
  readonly #agent: AgentState;
  readonly #place: Place;
  readonly #signal: AbortSignal;

  constructor(ledger: Ledger, agent: AgentState, place: Place, signal: AbortSignal) {
    this.#ledger = ledger;
    this.#agent = agent;
    this.#place = place;
    this.#signal = signal;
  }

  /** Throws when the attempt ends first. */
  async until(span: string, condition: () => unknown): Promise<void> {
    if (condition()) return;
    this.#spans.add(span);
    this.leavePlaceIfIdle();
    await this.#ledger.until(condition, this.#signal);
    this.#spans.delete(span);
    this.#signal.throwIfAborted();
  }

  leavePlaceIfIdle(): void {
    if (this.#spans.size === 0 || this.#place.isQueued) return;
    const open = [...this.#agent.tools.values()];
    const byParent = Map.groupBy(open, ({ parentSpan }) => parentSpan);
    const isWaiting = (span: string): boolean => {
      const inner = byParent.get(span) ?? [];
      return this.#spans.has(span) || (inner.length > 0 && inner.every((call) => isWaiting(call.span)));
    };
    const waitingIds = new Set(open.filter(({ span }) => isWaiting(span)).map(({ toolCallId }) => toolCallId));
    // A call that has not begun is about to, unless an approval holds it up.
    const isHeldUp = requestsOf(this.#ledger.state, this.#agent).some(({ kind }) => kind === "approval");
    const openIds = new Set(open.map(({ toolCallId }) => toolCallId));
    const isIdle = (id: string) => waitingIds.has(id) || (isHeldUp && !openIds.has(id));
    if (this.#agent.calls.keys().every(isIdle)) this.#place.leave();
  }
}
