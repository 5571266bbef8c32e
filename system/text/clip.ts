/** Keeps `limit` characters from the two ends of a text, and says how many were left out between them. */
export function clipMiddle(text: string, limit: number): string {
  if (text.length <= limit) return text;
  const half = Math.ceil(limit / 2);
  return `${text.slice(0, half)}\n[… ${text.length - 2 * half} characters left out …]\n${text.slice(-half)}`.toWellFormed();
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
