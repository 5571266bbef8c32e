const MAX_ITEMS = 50;

/** A titled list of the last `max` items, which says how many it leaves out. Empty for no items. */
export function formatList(title: string, items: string[], max = MAX_ITEMS): string {
  if (items.length === 0) return "";
  const leftOut = items.length > max ? [`(${items.length - max} more)`] : [];
  return [`${title}:`, ...[...leftOut, ...items.slice(-max)].map((item) => `- ${item}`)].join("\n");
}
