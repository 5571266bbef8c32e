import type { ServerContext } from "@modelcontextprotocol/server";
import { plainLine } from "../../dashboard/plain.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { RunReader } from "../../state/reader.ts";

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
export function follow(runs: Runs, id: string, progress: Progress, from: "start" | "now", signal: AbortSignal) {
  return runs.withView(id, async (view) => {
    const lines: string[] = [];
    let isWanted = from === "start";
    const reader = new RunReader(view, (event, run) => {
      const line = isWanted && plainLine(run, event);
      if (line) lines.push(line);
    });
    if (!isWanted) reader.read();
    isWanted = true;
    for await (const _ of reader.follow(signal)) for (const line of lines.splice(0)) await progress.report(line);
  });
}
