import { Unanswered, UsageError } from "../../../system/errors.ts";
import type { Stop } from "../../store/stop-marks.ts";
import { readOutline, type ServiceContext } from "../context.ts";

/** A supervisor that dies with the command unanswered, and one more. */
const SENDS = 2;

/**
 * Stops a run that has a watchdog. The stop is left for that first: if the supervisor is frozen, or dies with the
 * command, the watchdog carries it out in place of a resume.
 */
export async function stopKeptAlive(context: ServiceContext, id: string, stop: Stop, send: () => Promise<void>) {
  const { store } = context;
  const isLeft = await store.leaveStop(id, stop).then(
    () => true,
    () => false, // A full disk must not keep the command from being sent.
  );
  for (let sends = 1; ; sends++) {
    try {
      await send();
      return await store.dropStop(id, stop);
    } catch (error) {
      if (error instanceof Unanswered && isLeft) {
        if (sends < SENDS) continue;
        throw new UsageError(
          `The supervisor of run ${id} does not answer. The watchdog will ${stop} the run once that has ended. To follow it: brood wait ${id}`,
        );
      }
      await store.dropStop(id, stop);
      const { ended } = await readOutline(context, id);
      if (ended?.status === "aborted") return; // The watchdog was first.
      throw error;
    }
  }
}
