import ms from "ms";
import { UsageError } from "../../system/errors.ts";

/** In milliseconds. `name` is the flag or key, for the error. */
export function parseDuration(text: string, name: string): number {
  const written = text.trim();
  // `ms` would read a bare number as milliseconds, which is rarely what was meant.
  const duration = /[a-z]$/i.test(written) ? ms(written as ms.StringValue) : undefined;
  if (duration !== undefined && duration >= 0) return Math.ceil(duration);
  throw new UsageError(`${name} must be a duration with its unit, such as 250ms, 90s, 10m, 2h or 30d, not "${text}".`);
}
