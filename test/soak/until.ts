import { setTimeout as sleep } from "node:timers/promises";

/** Resolves to what `look` finds, or to its last nothing after `limitMs`. */
export async function until(look, limitMs, everyMs = 50) {
  const deadline = performance.now() + limitMs;
  for (; ; await sleep(everyMs)) {
    const found = look();
    if (found || performance.now() > deadline) return found;
  }
}
