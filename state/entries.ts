// An empty map takes 200 bytes, and an agent has eight. A batch keeps each of its agents, so they all share these two.
// The first entry replaces the collection, so read it from the agent each time.

const refuse = (): never => {
  throw new TypeError("This collection is shared. Add to it with withEntry or withItem.");
};
const NO_ENTRIES = Object.defineProperty(new Map<never, never>(), "set", { value: refuse });
const NO_ITEMS = Object.defineProperty(new Set<never>(), "add", { value: refuse });

export const noEntries = <Key, Value>(): Map<Key, Value> => NO_ENTRIES;
export const noItems = <Item>(): Set<Item> => NO_ITEMS;

export const withEntry = <Key, Value>(map: Map<Key, Value>, key: Key, value: Value) =>
  (map === NO_ENTRIES ? new Map<Key, Value>() : map).set(key, value);

export const withItem = <Item>(set: Set<Item>, item: Item) => (set === NO_ITEMS ? new Set<Item>() : set).add(item);
