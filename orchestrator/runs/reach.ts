export const POLL_MS = 100;
/** How long a supervisor that is starting or ending is waited for. */
export const REACH_MS = 15_000;
