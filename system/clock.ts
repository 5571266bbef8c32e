/** What to add to the monotonic clock to get the time. It only grows. */
let origin = 0;

/**
 * The time in epoch milliseconds, and not before `earliest`. It follows the system's clock forward, as after a sleep,
 * but never back: there it goes on at the usual pace, so that no wait grows and no duration is negative.
 */
export function steadyNow(earliest = 0): number {
  const elapsed = performance.now();
  const now = Math.max(Date.now(), earliest);
  origin = Math.max(origin, now - elapsed);
  return Math.max(now, Math.floor(origin + elapsed));
}

/** As in 2026-03-09, in this machine's time zone. */
export function localDay(at: number): string {
  const date = new Date(at);
  const twoDigits = (part: number) => String(part).padStart(2, "0");
  return `${date.getFullYear()}-${twoDigits(date.getMonth() + 1)}-${twoDigits(date.getDate())}`;
}
