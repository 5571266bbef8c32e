/** What can end a line, turn its direction, or not be shown. */
const UNSAFE = /[\p{Cc}\p{Cs}\u2028-\u202e\u2066-\u2069]/gu;

/** A file's name for a list or a message. One that could forge a line is shown as a JSON string. */
export function shownName(path: string): string {
  if (path.search(UNSAFE) === -1) return path;
  return JSON.stringify(path).replace(UNSAFE, (left) => `\\u${left.charCodeAt(0).toString(16).padStart(4, "0")}`);
}
