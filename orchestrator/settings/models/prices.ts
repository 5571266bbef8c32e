import type { Tokens } from "../../../protocol/usage.ts";
import type { Price } from "../settings-file.ts";

/** A tier prices the whole of a request whose prompt has more tokens than `above`. */
export type TieredPrice = Price & { tiers?: (Price & { above: number })[] };

/** In USD. */
export function costAt(
  { tiers = [], ...base }: TieredPrice,
  { input, cachedInput, cacheWrite, output }: Tokens,
): number {
  const price = tiers.toSorted((a, b) => b.above - a.above).find(({ above }) => input > above) ?? base;
  const fresh = Math.max(0, input - cachedInput - cacheWrite);
  const cached = cachedInput * (price.cachedInput ?? price.input) + cacheWrite * (price.cacheWrite ?? price.input);
  return (fresh * price.input + cached + output * price.output) / 1e6;
}
