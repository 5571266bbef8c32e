import { plural } from "../../dashboard/text.ts";
import { checkMachinePackages } from "../../orchestrator/runs/pool/packages.ts";
import { exitAfter, STOP_SIGNALS } from "../exit.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";

export async function work({ cwd, options: { runs, config } }: Invocation<{ runs: number }>) {
  checkMachinePackages();
  const stop = new AbortController();
  for (const signal of STOP_SIGNALS) {
    process.on(signal, () => {
      // Its supervisors hand their runs over by themselves once it is gone.
      if (stop.signal.aborted && signal === "SIGINT") process.exit(exitAfter(signal));
      if (!stop.signal.aborted) tell("This machine hands its runs over, and stops.");
      stop.abort();
    });
  }
  const pool = await openService({ cwd, options: { config } }).pool();
  await pool.work({
    runs,
    config,
    stop: stop.signal,
    log: tell,
    onReady: ({ name, queue }) => void print(`${name} is ready for ${plural(runs, "run")} from the queue "${queue}".`),
  });
}

/** The far side of `pool work`, for one run. */
export async function supervise() {
  await (await import("../../orchestrator/runs/pool/life.ts")).superviseLife(process.env);
}
