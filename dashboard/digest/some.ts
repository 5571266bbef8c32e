import type { Some } from "../components/sheet.ts";

// Ways to cut a list for the page.

/** They keep their order. */
export function mostUrgent<Item>(all: Item[], limit: number, urgency: (item: Item) => number): Some<Item> {
  if (all.length <= limit) return { items: all, leftOut: 0 };
  const kept = new Set(all.toSorted((a, b) => urgency(b) - urgency(a)).slice(0, limit));
  return { items: all.filter((item) => kept.has(item)), leftOut: all.length - limit };
}

export function latest<Item>(all: Item[], limit: number): Some<Item> {
  const leftOut = Math.max(0, all.length - limit);
  return { items: all.slice(leftOut), leftOut };
}

export function firstAndLatest<Item>(all: Item[], limit: number): Some<Item> {
  const { items, leftOut } = latest(all.slice(1), limit - 1);
  return { items: [...all.slice(0, 1), ...items], leftOut };
}

export function mapSome<Item, Next>({ items, leftOut }: Some<Item>, map: (item: Item) => Next): Some<Next> {
  return { items: items.map((item) => map(item)), leftOut };
}

export const earliest = <Item>(all: Item[], limit: number): Some<Item> => ({
  items: all.slice(0, limit),
  leftOut: Math.max(0, all.length - limit),
});
