import type { ServerContext } from "@modelcontextprotocol/server";
import { plainLine } from "../../dashboard/plain.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { pauseOf } from "../../state/pause.ts";
import { PoolNews } from "../../state/pool-news.ts";
import { RunReader } from "../../state/reader.ts";
import type { RunSnapshot } from "../../state/snapshot.ts";

export type McpCall = ServerContext["mcpReq"];

interface Progress extends Disposable {
  report(message: string): Promise<void>;
  /** The runs that are paused, of which a sign of life must not say that they work. */
  paused: Set<string>;
}

/** Clients that restart their timeout at each notification then sit out a long command or model request. */
const PULSE_MS = 15_000;

export function progressOf({ _meta, notify }: McpCall): Progress {
  const progressToken = _meta?.progressToken;
  let progress = 0;
  const paused = new Set<string>();
  const pulse = setInterval(
    () => report(paused.size > 0 ? `Paused: ${[...paused].join(", ")}` : "Still at work"),
    PULSE_MS,
  );

  async function report(message: string): Promise<void> {
    if (progressToken === undefined) return;
    pulse.refresh();
    const params = { progressToken, progress: ++progress, message };
    await notify({ method: "notifications/progress", params }).catch(() => {}); // The client has gone.
  }

  return { report, paused, [Symbol.dispose]: () => clearInterval(pulse) };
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
    const notePause = ({ run }: RunSnapshot) =>
      pauseOf(run)?.isWhole ? progress.paused.add(id) : progress.paused.delete(id);
    if (!isWanted) notePause(reader.read());
    isWanted = true;
    const news = new PoolNews();
    for await (const snapshot of reader.follow(signal)) {
      notePause(snapshot);
      lines.push(...news.take(id, snapshot.pool));
      for (const line of lines.splice(0)) await progress.report(line);
    }
  });
}
