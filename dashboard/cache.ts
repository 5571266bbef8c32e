import type { BreakCause, CacheSummary } from "../state/cache.ts";
import { formatCost, formatTokens, plural } from "./text.ts";

const CAUSES: Record<BreakCause, { brief: string; full: string }> = {
  expired: { brief: "expired", full: "it expired during a wait" },
  compaction: { brief: "compaction", full: "the conversation was compacted" },
  rewind: { brief: "rewind", full: "the conversation was rewound" },
  model: { brief: "model changed", full: "the model changed" },
  prompt: { brief: "tools or prompt changed", full: "the tools or the system prompt changed" },
  effort: { brief: "effort changed", full: "the effort changed" },
  extras: { brief: "images or reasoning left out", full: "images and past reasoning had to be left out" },
  idle: { brief: "may have expired", full: "it may have expired during a wait, but the provider has no cacheTtl" },
  unknown: { brief: "cause unknown", full: "Brood does not know why" },
};

/** Rounded down, so that 100% means all. */
export const formatHitRate = ({ hitRate }: CacheSummary) => `${Math.floor(100 * hitRate + 1e-9)}%`;

/** As `2 breaks`. Empty for none. */
export function countBreaks({ breaks }: CacheSummary): string {
  const count = breaks.reduce((sum, each) => sum + each.count, 0);
  return count > 0 ? plural(count, "break") : "";
}

/** As `cache 84%, 2 breaks: expired`, with the most costly cause. */
export function briefCache(cache: CacheSummary): string {
  const [worst, ...others] = cache.breaks;
  const why = worst ? `, ${countBreaks(cache)}: ${CAUSES[worst.cause].brief}${others.length > 0 ? ", …" : ""}` : "";
  return `cache ${formatHitRate(cache)}${why}`;
}

/** A line for the hit rate and the refreshes, and one for each cause of a break. */
export function describeCache(cache: CacheSummary): string[] {
  return [
    `Prompt cache: ${formatHitRate(cache)} of input was read from it.${describeRefreshes(cache)}`,
    ...cache.breaks.map(({ cause, count, tokens, agent }) => {
      const when = count === 1 ? `once, for agent ${agent}` : `${count} times, last for agent ${agent}`;
      return `It broke ${when}, and ${formatTokens(tokens)} tokens were paid for again: ${CAUSES[cause].full}.`;
    }),
  ];
}

function describeRefreshes({ refreshes }: CacheSummary): string {
  if (!refreshes) return "";
  const { count, failed, usage } = refreshes;
  const cost = usage.cost === null ? "" : `, which cost ${formatCost(usage.cost)}`;
  return ` That leaves out ${plural(count, "refresh", "refreshes")}${cost}${failed > 0 ? `; ${failed} failed` : ""}.`;
}
