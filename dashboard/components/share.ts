import type { Usage } from "../../protocol/usage.ts";

/** A part's share of a total. While any price is unknown, only tokens can be compared. */
export function shareOf(part: Usage, total: Usage): number {
  const weigh = ({ input, output, cost }: Usage) => (total.cost === null ? input + output : (cost ?? 0));
  return weigh(part) / weigh(total) || 0;
}

export const largestFirst = <Item extends { usage: Usage }>(items: readonly Item[], total: Usage) =>
  items.toSorted((a, b) => shareOf(b.usage, total) - shareOf(a.usage, total));
