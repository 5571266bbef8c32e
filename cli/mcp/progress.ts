import type { ServerContext } from "@modelcontextprotocol/server";
import { plainLine } from "../../dashboard/plain.ts";
import { withView } from "../../library/reading.ts";
import type { StoredRun } from "../../orchestrator/store/folders.ts";
import { advance } from "../../state/fold.ts";
import type { RunState } from "../../state/state.ts";

export type McpCall = ServerContext["mcpReq"];

export interface Progress extends Disposable {
  report(message: string): Promise<void>;
}

/** Clients that restart their timeout at each notification then sit out a long command or model request. */
const PULSE_MS = 15_000;

export function progressOf({ _meta, notify }: McpCall): Progress {
  const progressToken = _meta?.progressToken;
  let progress = 0;
  const pulse = setInterval(() => report("Still at work"), PULSE_MS);

  async function report(message: string): Promise<void> {
    if (progressToken === undefined) return;
    pulse.refresh();
    const params = { progressToken, progress: ++progress, message };
    await notify({ method: "notifications/progress", params }).catch(() => {}); // The client has gone.
  }

  return { report, [Symbol.dispose]: () => clearInterval(pulse) };
}

/** Reports what happens in a run, from its start or from now on, until it ends or `signal` aborts. */
export function follow(run: StoredRun, progress: Progress, from: "start" | "now", signal: AbortSignal) {
  return withView(run, async (view) => {
    let state: RunState | undefined;
    if (from === "now") for (const event of view.read()) state = advance(state, event);
    for await (const events of view.follow({ after: state?.seq, signal })) {
      for (const event of events) {
        state = advance(state, event);
        const line = plainLine(state, event);
        if (line) await progress.report(line);
      }
    }
  });
}
