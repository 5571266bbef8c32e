const LEFT_OUT = /\n\[… (\d{1,15}) characters left out …\]\n/g;

/**
 * Keeps `limit` characters from the two ends of a text, and says how many were left out between them. The note of an
 * earlier cut is never cut in two: it joins the new one, with its count.
 */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.ceil(limit / 2);
  let [start, end, earlier] = [half, text.length - half, 0];
  for (const { 0: note, 1: count, index } of text.matchAll(LEFT_OUT)) {
    if (index >= end || index + note.length <= start) continue;
    start = Math.min(start, index);
    end = Math.max(end, index + note.length);
    earlier += Number(count) - note.length;
  }
  return `${text.slice(0, start)}\n[… ${end - start + earlier} characters left out …]\n${text.slice(end)}`.toWellFormed();
}

/** The start of a text, as one line of at most `limit` characters. */
export function clipLine(text: string, limit: number): string {
  const line = text
    .trimStart()
    .slice(0, 4 * limit)
    .replace(/\s+/g, " ")
    .trimEnd();
  return (line.length <= limit ? line : `${line.slice(0, limit - 1)}…`).toWellFormed();
}
