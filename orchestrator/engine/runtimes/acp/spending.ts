import type { Cost, Usage } from "@agentclientprotocol/sdk/unstable";
import type { Tokens } from "../../../../protocol/usage.ts";

/** A sum of differences may exceed the total that they came from, by less than this many dollars. */
const ROUNDING = 1e-9;

const noTokens = (): Tokens => ({ input: 0, cachedInput: 0, cacheWrite: 0, output: 0 });

/** What an ACP agent has spent and the journal does not hold yet. Tokens come with each prompt's end; cost is a running total. */
export class Spending {
  #tokens?: Tokens;
  #total?: number;
  #recorded: number;

  /** A session that is loaded again goes on with its total, of which `recorded` is in the journal. */
  constructor(recorded: number) {
    this.#recorded = recorded;
  }

  noteTokens(usage: Usage | null | undefined): void {
    if (!usage) return;
    this.#tokens ??= noTokens();
    // Agents differ on whether `inputTokens` includes the cache. The total always does.
    this.#tokens.input += Math.max(usage.inputTokens, usage.totalTokens - usage.outputTokens);
    this.#tokens.cachedInput += usage.cachedReadTokens ?? 0;
    this.#tokens.cacheWrite += usage.cachedWriteTokens ?? 0;
    this.#tokens.output += usage.outputTokens;
  }

  noteCost(cost: Cost | null | undefined): void {
    if (cost?.currency !== "USD") return;
    if (cost.amount < this.#recorded - ROUNDING) this.#recorded = 0; // It has begun to count anew.
    this.#total = cost.amount;
  }

  take(): { tokens?: Tokens; cost?: number } {
    const cost = this.#total === undefined ? undefined : Math.max(0, this.#total - this.#recorded);
    const tokens = this.#tokens ?? (cost === undefined ? undefined : noTokens());
    this.#recorded = this.#total ?? this.#recorded;
    this.#tokens = undefined;
    return { tokens, cost };
  }
}
