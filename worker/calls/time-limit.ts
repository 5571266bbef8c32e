import ms from "ms";
import { Countdown } from "../../system/countdown.ts";
import { unlessAborted } from "../tools/unless-aborted.ts";

/** Gives up on code of others that does not finish. Its signal tells it so. */
export async function withinLimit<Result>(
  limitMs: number,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const timeout = new AbortController();
  const clock = new Countdown(limitMs, () => timeout.abort(new Error(`The code did not finish in ${ms(limitMs)}.`)));
  try {
    return await unlessAborted(work(timeout.signal), timeout.signal);
  } finally {
    clock.stop();
  }
}
