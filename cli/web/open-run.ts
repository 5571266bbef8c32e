import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { Digest } from "../../dashboard/digest/digest.ts";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { RunReader } from "../../state/reader.ts";

/** Well within the time in which an event must show. */
const TICK_MS = 80;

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
      .withView(id, (view) => {
        const digest = new Digest();
        resolve({ runs, view, digest, reader: new RunReader(view, (event, run) => digest.add(event, run)) });
        return once(closed, "abort");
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
