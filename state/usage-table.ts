import { addUsage, NO_USAGE } from "../protocol/usage.ts";
import type { AttemptShares, Share, UsageQuery } from "./usage-shares.ts";

export interface UsageRow extends Share {
  key: string;
  /** Those that did any of this row's work. */
  agents: number;
  /** Those whose last work in this row ended in their success. */
  succeeded: number;
}

export interface UsageTable {
  /** Days in their order, and all else the most costly first. */
  rows: UsageRow[];
  /** An agent that is in several rows counts once here. */
  total: UsageRow;
}

/** Adds up the attempts of any number of runs. One that is in several copies of a run counts once. */
export function tabulate(all: AttemptShares[], by: UsageQuery["by"]): UsageTable {
  const attempts = Array.from(Map.groupBy(all, ({ id }) => id).values(), (copies) => copies.reduce(further));
  const parts = attempts
    .sort((a, b) => a.startedAt - b.startedAt)
    .flatMap(({ agent, shares, succeededIn }) =>
      Array.from(shares, ([key, share]) => ({ key, agent, share, succeededIn })),
    );

  function sum(key: string, some: typeof parts, isSuccess: (succeededIn?: string) => boolean): UsageRow {
    const outcomes = [...new Map(some.map(({ agent, succeededIn }) => [agent, isSuccess(succeededIn)])).values()];
    const succeeded = outcomes.filter(Boolean).length;
    return { key, agents: outcomes.length, succeeded, ...addShares(some.map(({ share }) => share)) };
  }

  const rows = Array.from(
    Map.groupBy(parts, ({ key }) => key),
    ([key, some]) => sum(key, some, (row) => row === key),
  ).sort((a, b) => a.key.localeCompare(b.key, "en"));
  if (by !== "day") rows.sort((a, b) => b.knownCost - a.knownCost || tokensOf(b) - tokensOf(a));
  return { rows, total: sum("Total", parts, (row) => row !== undefined) };
}

function addShares(shares: Share[]): Share {
  const sum = { ms: 0, usage: NO_USAGE, knownCost: 0 };
  for (const { ms, usage, knownCost } of shares) {
    sum.ms += ms;
    sum.knownCost += knownCost;
    // A share with no request has no cost, which is not an unknown one.
    if (usage !== NO_USAGE) sum.usage = addUsage(sum.usage, usage);
  }
  return sum;
}

/** A copy may have been taken before the attempt, or its agent, had ended. */
function further(one: AttemptShares, other: AttemptShares): AttemptShares {
  const [a, b] = [addShares([...one.shares.values()]), addShares([...other.shares.values()])];
  const lead = tokensOf(b) - tokensOf(a) || b.ms - a.ms;
  return lead > 0 || (lead === 0 && one.succeededIn === undefined && other.succeededIn !== undefined) ? other : one;
}

const tokensOf = ({ usage }: Share) => usage.input + usage.output;
