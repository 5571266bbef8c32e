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
