import type { LiveOutput } from "../../protocol/control.ts";
import type { AgentState } from "../../state/state.ts";
import { steadyNow } from "../../system/clock.ts";
import { measureMemory } from "../../system/free-memory.ts";

const MB = 2 ** 20;
/** What a worker that is starting may yet take. */
const WORKER_BYTES = 40 * MB;
/** What is left to the agents' commands and all else: this, or a tenth of a small machine. */
const RESERVE_BYTES = 512 * MB;
const MAX_START_MS = 10_000;
const MEMORY_POLL_MS = 1000;

export const SHORT_OF_MEMORY =
  "Memory is short, so fewer agents work at once than the concurrency allows. The others wait until some is free.";

/** One agent's claim on one of the run's slots. */
export interface Slot {
  readonly isHeld: boolean;
  readonly isQueued: boolean;
  /** Resolves once it is held, or has been given up. */
  acquire(): Promise<void>;
  /** Gives up the slot, or the turn in the queue. */
  release(): void;
}

/**
 * Holds `limits.concurrency`: an agent needs a slot to work, and gives it up while it waits for others. While memory is
 * short, one that needs a new worker gets a slot only if no other has one.
 */
export class Slots {
  readonly holders = new Set<AgentState>();
  /** As of the latest time that slots were granted. */
  shortage?: LiveOutput["shortage"];
  readonly #limit: number;
  readonly #onShortage: () => void;
  readonly #startedAt = new WeakMap<AgentState, number>();
  #isGrantDue = false;
  #poll?: NodeJS.Timeout;
  /** Served in this order, so that work that has begun is finished before more begins. Each is first come, first served. */
  readonly #queues = {
    returning: new Map<AgentState, () => void>(),
    children: new Map<AgentState, () => void>(),
    topLevel: new Map<AgentState, () => void>(),
  };

  constructor(limit: number, onShortage: () => void) {
    this.#limit = limit;
    this.#onShortage = onShortage;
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
        if (holders.delete(agent) || this.shortage) this.#grantSoon();
      },
    };
  }

  /** Not at once: a resume queues all its agents in one go, and their order must count. */
  #grantSoon(): void {
    if (this.#isGrantDue) return;
    this.#isGrantDue = true;
    queueMicrotask(() => {
      this.#isGrantDue = false;
      this.#grant();
    });
  }

  #grant(): void {
    const { holders } = this;
    const waiting: string[] = [];
    let room: { workers: number; isShort: boolean; freeMb: number } | undefined;
    for (const queue of Object.values(this.#queues)) {
      for (const [agent, grant] of queue) {
        if (holders.size >= this.#limit) break;
        if (!agent.attempt) {
          room ??= this.#measureRoom();
          if (--room.workers < 0 && holders.size > 0) {
            if (holders.size + waiting.length < this.#limit) waiting.push(agent.id);
            continue;
          }
          this.#startedAt.set(agent, steadyNow());
        }
        queue.delete(agent);
        holders.add(agent);
        grant();
      }
    }
    // Otherwise they only wait until it is known what the starting workers take.
    this.shortage = room?.isShort && waiting.length > 0 ? { freeMb: room.freeMb, agents: waiting } : undefined;
    clearTimeout(this.#poll);
    if (waiting.length > 0) this.#poll = setTimeout(() => this.#grant(), MEMORY_POLL_MS).unref();
    if (this.shortage) this.#onShortage();
  }

  /** How many more workers fit, beside those that are starting and so do not yet show in what is free. */
  #measureRoom() {
    const { free = Number.POSITIVE_INFINITY, total = 0 } = measureMemory() ?? {};
    const isStarting = (agent: AgentState) =>
      !agent.modelRequest && agent.tools.size === 0 && steadyNow() - (this.#startedAt.get(agent) ?? 0) < MAX_START_MS;
    const fitting = Math.floor((free - Math.min(RESERVE_BYTES, total / 10)) / WORKER_BYTES);
    const starting = [...this.holders].filter(isStarting).length;
    return { workers: fitting - starting, isShort: fitting < 1, freeMb: Math.round(free / MB) };
  }
}
