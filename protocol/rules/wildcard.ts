/** Stands for text that only running a command would reveal, such as a variable's value. No argument can hold it. */
export const UNKNOWN = "\0";

/** Whether the text matches, whatever its unknown parts turn out to be. `*` is any text, and nothing else is special. */
export function matchesWildcard(pattern: string, text: string): boolean {
  const [head = "", ...pieces] = pattern.split("*");
  const tail = pieces.pop();
  if (tail === undefined) return text === head;
  if (!text.startsWith(head)) return false;
  let at = head.length;
  for (const piece of pieces) {
    at = text.indexOf(piece, at);
    if (at === -1) return false;
    at += piece.length;
  }
  return text.slice(at).endsWith(tail);
}

/** Whether some value of the text's unknown parts would make it match. */
export function couldMatchWildcard(pattern: string, text: string): boolean {
  if (!text.includes(UNKNOWN)) return matchesWildcard(pattern, text);
  if (!pattern.includes("*")) return matchesWildcard(text.replaceAll(UNKNOWN, "*"), pattern);
  // Each side has a gap that can take in the other's middle, so only their ends can disagree.
  const [head, tail] = endsOf(pattern.split("*"));
  const [start, end] = endsOf(text.split(UNKNOWN));
  return (head.startsWith(start) || start.startsWith(head)) && (tail.endsWith(end) || end.endsWith(tail));
}

const endsOf = (pieces: string[]) => [pieces[0] ?? "", pieces.at(-1) ?? ""] as const;
