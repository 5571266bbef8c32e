import { shownName } from "./shown-name.ts";

const MAX_NAMES = 20;

/** Files in a sentence. A name cannot begin a line of its own. */
export function namesOf(paths: string[]): string {
  const more = paths.length > MAX_NAMES ? ` and ${paths.length - MAX_NAMES} more` : "";
  return paths.slice(0, MAX_NAMES).map(shownName).join(", ") + more;
}
