import type { AgentState } from "../../state/state.ts";

/** One agent's claim on one of the run's slots. */
export interface Slot {
  readonly isHeld: boolean;
  readonly isQueued: boolean;
  /** Resolves once it is held, or has been given up. */
  acquire(): Promise<void>;
  /** Gives up the slot, or the turn in the queue. */
  release(): void;
}

/** Holds `limits.concurrency`: an agent needs a slot to work, and gives it up while it waits for others. */
export class Slots {
  readonly holders = new Set<AgentState>();
  readonly #limit: number;
  /** Served in this order, so that work that has begun is finished before more begins. Each is first come, first served. */
  readonly #queues = {
    returning: new Map<AgentState, () => void>(),
    children: new Map<AgentState, () => void>(),
    topLevel: new Map<AgentState, () => void>(),
  };

  constructor(limit: number) {
    this.#limit = limit;
  }

  slotFor(agent: AgentState): Slot {
    const { holders } = this;
    let turn: Promise<void> | undefined;
    return {
      get isHeld() {
        return holders.has(agent);
      },
      get isQueued() {
        return turn !== undefined;
      },
      acquire: async () => {
        if (holders.has(agent)) return;
        turn ??= new Promise((resolve) => {
          const { returning, children, topLevel } = this.#queues;
          (agent.model ? returning : agent.parent ? children : topLevel).set(agent, resolve);
          this.#grantSoon();
        });
        await turn;
        turn = undefined;
      },
      release: () => {
        for (const queue of Object.values(this.#queues)) {
          queue.get(agent)?.();
          queue.delete(agent);
        }
        if (holders.delete(agent)) this.#grantSoon();
      },
    };
  }

  /** Not at once: a resume queues all its agents in one go, and their order must count. */
  #grantSoon(): void {
    queueMicrotask(() => {
      for (const queue of Object.values(this.#queues)) {
        for (const [agent, grant] of queue) {
          if (this.holders.size >= this.#limit) return;
          queue.delete(agent);
          this.holders.add(agent);
          grant();
        }
      }
    });
  }
}
