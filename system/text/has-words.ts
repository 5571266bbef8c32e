/** Whether each word of a query is somewhere in these texts, in any case. */
export function hasWords(texts: (string | undefined)[], query = ""): boolean {
  const searched = texts.join(" ").toLowerCase();
  return query
    .toLowerCase()
    .split(/\s+/)
    .every((word) => searched.includes(word));
}
