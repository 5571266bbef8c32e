/** A word counts this much more in a name than in a description. */
const NAME_WEIGHT = 3;

/** The items that share a word with the query, best first. A word counts for less the more items have it. */
export function rank<Item extends { name: string; description: string }>(items: Item[], query: string): Item[] {
  const entries = items.map((item) => ({
    item,
    name: wordsOf(item.name),
    description: wordsOf(item.description),
    score: 0,
  }));
  for (const word of wordsOf(query)) {
    const holders = entries.filter(({ name, description }) => name.has(word) || description.has(word));
    const rarity = Math.log(1 + entries.length / holders.length);
    for (const entry of holders) entry.score += rarity * (entry.name.has(word) ? NAME_WEIGHT : 1);
  }
  const spelledOut = new Set(query.split(/[^\w-]+/));
  for (const entry of entries) if (spelledOut.has(entry.item.name)) entry.score = Number.MAX_SAFE_INTEGER;
  return entries
    .filter(({ score }) => score > 0)
    .sort((a, b) => b.score - a.score)
    .map(({ item }) => item);
}

function wordsOf(text: string): Set<string> {
  const spaced = text.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").toLowerCase();
  return new Set(spaced.match(/[\p{L}\p{N}]+/gu)?.map((word) => word.replace(/s$/, "")));
}
