import { type Static, Type } from "typebox";

const counts = {
  /** Includes both cache counts. */
  input: Type.Number(),
  cachedInput: Type.Number(),
  cacheWrite: Type.Number(),
  /** Includes reasoning. */
  output: Type.Number(),
};

export const Tokens = Type.Object(counts);
export type Tokens = Static<typeof Tokens>;

/** `cost` is in USD, and null when any part of it is unknown. */
export const Usage = Type.Object({
  ...counts,
  cost: Type.Union([Type.Number(), Type.Null()]),
  /** Some reply came with no count, so the true figures are higher. */
  incomplete: Type.Optional(Type.Boolean()),
});
export type Usage = Static<typeof Usage>;

/** Servers cache no shorter prompt, and some count their cache in steps of up to this size. */
export const MIN_CACHED_TOKENS = 1024;

export const noTokens = (): Tokens => ({ input: 0, cachedInput: 0, cacheWrite: 0, output: 0 });

export const NO_USAGE: Usage = { ...noTokens(), cost: null };

export const UNKNOWN_USAGE: Usage = { ...NO_USAGE, incomplete: true };

export function addUsage(sum: Usage, more: Usage): Usage {
  if (sum === NO_USAGE) return more;
  return {
    input: sum.input + more.input,
    cachedInput: sum.cachedInput + more.cachedInput,
    cacheWrite: sum.cacheWrite + more.cacheWrite,
    output: sum.output + more.output,
    cost: sum.cost === null || more.cost === null ? null : sum.cost + more.cost,
    ...((sum.incomplete || more.incomplete) && { incomplete: true }),
  };
}

/** How much of a request's prompt its server has said to be in the cache. */
export const heldBy = ({ cachedInput, cacheWrite }: Tokens) => cachedInput + cacheWrite;
