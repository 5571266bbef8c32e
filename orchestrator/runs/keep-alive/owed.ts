import { setTimeout as sleep } from "node:timers/promises";
import { isOwedResume } from "../../../state/keep-alive.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import { readOutline, type ServiceContext } from "../context.ts";
import { POLL_MS, REACH_MS } from "../reach.ts";
import { Overtaken, type Resume, RunHeld } from "../start-request.ts";

/** Holds a run for a resume that was decided before the lock was had, if that decision still stands. */
export async function acquireIfOwed(
  context: ServiceContext,
  { run: id, replaces, watchdog }: Resume,
): Promise<RunWriter> {
  const { store } = context;
  const overtaken = () => new Overtaken(`Someone else has resumed or stopped run ${id} meanwhile.`);
  for (const deadline = performance.now() + REACH_MS; performance.now() < deadline; await sleep(POLL_MS)) {
    const { started } = await readOutline(context, id);
    if (started.span !== replaces) throw overtaken();
    const writer = await store.acquire(id);
    if (!writer) continue; // Perhaps only for a steer or a merge.
    const isOurs = (await store.watchdogOf(id)) === (watchdog?.isAutomatic ? watchdog.pid : undefined);
    const isOwed = isOwedResume(writer.state) && !(await store.stopOf(id));
    if (isOurs && writer.state.started.span === replaces && isOwed) return writer;
    await writer.close();
    throw overtaken();
  }
  throw new RunHeld(`Another process holds run ${id}. Try again once that has ended.`);
}
