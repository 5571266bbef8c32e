import type { Usage, UsageUpdate } from "@agentclientprotocol/sdk/unstable";
import type { ModelOutcome } from "../../../../protocol/supervision.ts";
import type { Tokens } from "../../../../protocol/usage.ts";
import { noTokens } from "../../../../protocol/usage.ts";
import type { Spent } from "../external/supervision.ts";

/** A sum of differences may exceed the total that they came from, by less than this many dollars. */
const ROUNDING = 1e-9;

/** What an ACP agent has spent and the journal does not hold yet. Tokens come with each prompt's end; cost is a running total. */
export class Spending {
  #tokens?: Tokens;
  #total?: number;
  #recorded: number;
  /** The size of its context, and so about what one request takes. */
  #context = 0;
  /** Estimates: of this prompt's requests so far, and of the prompts that ended with no count. */
  #soFar = 0;
  #uncounted?: number;

  /** A session that is loaded again goes on with its total, of which `recorded` is in the journal. */
  constructor(recorded: number) {
    this.#recorded = recorded;
  }

  /** About how many tokens this prompt has taken, if the agent tells the size of its context. */
  get unreported(): number {
    return this.#soFar;
  }

  note({ used, cost }: UsageUpdate): void {
    this.#context = used;
    if (cost?.currency !== "USD") return;
    if (cost.amount < this.#recorded - ROUNDING) this.#recorded = 0; // It has begun to count anew.
    this.#total = cost.amount;
  }

  /** For a request in the middle of a prompt. What is known counts at once, since the prompt may never end. */
  takeForCall(): Spent {
    this.#soFar += this.#context;
    const isDue = this.#tokens !== undefined || (this.#total ?? 0) > this.#recorded;
    return { usageFollows: true, ...(isDue && this.#takeAll()) };
  }

  endPrompt(tokens: Tokens | undefined, hasReplied: boolean): void {
    if (tokens) {
      this.#tokens ??= noTokens();
      for (const kind of Object.keys(tokens) as (keyof Tokens)[]) this.#tokens[kind] += tokens[kind];
    } else if (hasReplied) this.#uncounted = (this.#uncounted ?? 0) + this.#soFar + this.#context;
    this.#soFar = 0;
  }

  /** For a prompt's last request. A failure with no figures leaves all to a later one, which may bring its cost. */
  take({ reply }: ModelOutcome, isStopped = false): Spent {
    return reply || (isStopped && this.#uncounted) || this.#tokens || this.#total !== undefined ? this.#takeAll() : {};
  }

  #takeAll(): Spent {
    const cost = this.#total === undefined ? undefined : Math.max(0, this.#total - this.#recorded);
    const spent = { tokens: this.#tokens ?? noTokens(), cost, uncounted: this.#uncounted };
    this.#recorded = this.#total ?? this.#recorded;
    this.#tokens = this.#uncounted = undefined;
    return spent;
  }
}

/** Agents differ on whether the input includes the cache, and the output the thoughts. What the total has beyond them tells. */
export function tokensOf(usage: Partial<Usage>, countsThoughtsApart = false): Tokens {
  const [input, output, thoughts] = [usage.inputTokens ?? 0, usage.outputTokens ?? 0, usage.thoughtTokens ?? 0];
  const [cachedInput, cacheWrite] = [usage.cachedReadTokens ?? 0, usage.cachedWriteTokens ?? 0];
  const cache = cachedInput + cacheWrite;
  const total = usage.totalTokens ?? 0;
  const beyond = total - input - output;
  const isCacheApart = cache > input || beyond === cache || beyond >= cache + thoughts;
  const areThoughtsApart = countsThoughtsApart || thoughts > output || beyond - (isCacheApart ? cache : 0) >= thoughts;
  const allOutput = output + (areThoughtsApart ? thoughts : 0);
  return {
    input: Math.max(input + (isCacheApart ? cache : 0), total - allOutput),
    cachedInput,
    cacheWrite,
    output: allOutput,
  };
}
