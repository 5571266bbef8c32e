import { once } from "node:events";
import { setImmediate as letOthersRun, setTimeout as sleep } from "node:timers/promises";
import { Digest } from "../../dashboard/digest/digest.ts";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { RunReader } from "../../state/reader.ts";

/** Well within the time in which an event must show. */
const TICK_MS = 80;
/** A long journal must not hold up the other pages. */
const EVENTS_AT_ONCE = 1000;

/** A run that a page looks at. Its reader keeps its digest up to date. */
export interface OpenRun {
  runs: Runs;
  view: RunView;
  reader: RunReader;
  digest: Digest;
}

export function openRun(runs: Runs, id: string, closed: AbortSignal): Promise<OpenRun> {
  return new Promise((resolve, reject) => {
    runs
      .withView(id, async (view) => {
        const digest = new Digest();
        const reader = new RunReader(view, (event, run) => digest.add(event, run));
        while (reader.readSome(EVENTS_AT_ONCE)) await letOthersRun();
        resolve({ runs, view, digest, reader });
        await once(closed, "abort");
      })
      .catch(reject);
  });
}

/** At once, and then at every tick until `signal` aborts. */
export async function* ticks(signal: AbortSignal): AsyncGenerator<number> {
  for (let tick = 0; !signal.aborted; tick++) {
    yield tick;
    await sleep(TICK_MS);
  }
}
