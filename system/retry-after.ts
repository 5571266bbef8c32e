/** The wait that a `Retry-After` names, in seconds or as a date. It is negative for a time that is past, and NaN for none. */
export function parseRetryAfter(header = "", now = Date.now()): number {
  const ms = Number(header.trim() || Number.NaN) * 1000;
  return Number.isFinite(ms) ? ms : Date.parse(header) - now;
}

/** For a caller that has a backoff of its own, unless it is asked to wait. */
export function retryAfterMs(header?: string): number | undefined {
  const ms = parseRetryAfter(header);
  return ms > 0 ? ms : undefined;
}
