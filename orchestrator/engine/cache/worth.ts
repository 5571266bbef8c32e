import type { Model } from "../../../protocol/assignment.ts";
import { MIN_CACHED_TOKENS } from "../../../protocol/usage.ts";
import { estimateFor } from "../attempt/estimate.ts";
import type { Run } from "../run.ts";

/** In USD: how much more a request costs when the cache has lost `held` of its tokens. Zero if no price says so. */
export function costOfLoss(run: Run, { name }: Model, input: number, held = input): number {
  if (held < MIN_CACHED_TOKENS) return 0;
  const cold = estimateFor(run, name, { input, cacheWrite: held }).cost;
  const warm = estimateFor(run, name, { input, cachedInput: held }).cost;
  return cold === null || warm === null ? 0 : Math.max(0, cold - warm);
}
