import { messageOf, UsageError } from "../system/errors.ts";
import { timeBox } from "../system/time-box.ts";

const MAX_MATCH_MS = 1000;
const TOO_SLOW = "`until` takes too long to match. Leave out a repeat inside a repeat.";

/** What a wait for a job looks for in its output. */
export function patternOf(until: string): RegExp {
  try {
    return new RegExp(until, "m");
  } catch (error) {
    throw new UsageError(`\`until\` must be a regular expression. ${messageOf(error)}`);
  }
}

export const findIn = (text: string, pattern: RegExp) => timeBox(MAX_MATCH_MS, () => pattern.exec(text), TOO_SLOW);
