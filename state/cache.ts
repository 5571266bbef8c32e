import { heldBy, type Usage } from "../protocol/usage.ts";

/** Why a request did not find in the cache what its agent's last one had left there. `idle` and `unknown` name no cause. */
export type BreakCause =
  "model" | "prompt" | "compaction" | "rewind" | "effort" | "extras" | "expired" | "idle" | "unknown";

export interface CacheBreak {
  cause: BreakCause;
  count: number;
  /** That were paid for again. */
  tokens: number;
  /** The latest that met it. */
  agent: string;
}

/** Of a run or an agent. Both are absent until there is one, since most of a batch's agents have neither. */
export interface CacheRecord {
  refreshes?: { count: number; failed: number; usage: Usage };
  /** One for each cause. */
  cacheBreaks?: readonly CacheBreak[];
}

/** What any view says of the prompt cache, for a run or for one agent. */
export interface CacheSummary {
  /** The share of input that was read from the cache, less the refreshes, which would flatter it. */
  hitRate: number;
  refreshes?: CacheRecord["refreshes"];
  /** The most costly first. */
  breaks: CacheBreak[];
}

/** Undefined while no server has reported any caching: a rate of zero would then be a guess. */
export function summarizeCache({
  usage,
  refreshes,
  cacheBreaks = [],
}: CacheRecord & { usage: Usage }): CacheSummary | undefined {
  const input = usage.input - (refreshes?.usage.input ?? 0);
  if (heldBy(usage) === 0 || input <= 0) return undefined;
  return {
    hitRate: Math.min(1, (usage.cachedInput - (refreshes?.usage.cachedInput ?? 0)) / input),
    refreshes,
    breaks: cacheBreaks.toSorted((a, b) => b.tokens - a.tokens),
  };
}
