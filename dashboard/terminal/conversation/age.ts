import ms from "ms";

const MINUTE_MS = 60_000;

/** As in `5m ago`. */
export function describeAge(time: number): string {
  const age = Date.now() - time;
  return age < MINUTE_MS ? "just now" : `${ms(age)} ago`;
}
