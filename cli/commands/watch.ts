import { printProgress } from "../../dashboard/plain.ts";
import { exitAfter, STOP_SIGNALS } from "../exit.ts";
import { canDrawOn } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { withView } from "../stored.ts";

export default async function watch({ cwd, args: [run] }: Invocation) {
  return withView(cwd, run, async (view) => {
    if (!canDrawOn(process.stdout)) {
      const readerLeft = new Promise((resolve) => process.stdout.once("error", resolve));
      return void (await Promise.race([printProgress(view, 0, process.stdout), readerLeft]));
    }
    const { showDashboard } = await import("../../dashboard/terminal/show.tsx");
    const leave = new AbortController();
    for (const signal of STOP_SIGNALS) process.on(signal, () => leave.abort(exitAfter(signal)));
    const onInterrupt = () => leave.abort(exitAfter("SIGINT"));
    await showDashboard(view, { out: process.stdout, mode: "watch", onInterrupt, signal: leave.signal });
    return leave.signal.reason as number | undefined;
  });
}
