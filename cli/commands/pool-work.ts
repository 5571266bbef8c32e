import { plural } from "../../dashboard/text.ts";
import { checkMachinePackages } from "../../orchestrator/runs/pool/packages.ts";
import { print, tell } from "../output/print.ts";
import type { Invocation } from "../program.ts";
import { openService } from "../service.ts";
import { stopOnSignals } from "../signals.ts";

export async function work({ cwd, options: { runs, config } }: Invocation<{ runs: number }>) {
  checkMachinePackages();
  // Its supervisors hand their runs over by themselves once it is gone.
  const stop = stopOnSignals(() => tell("This machine hands its runs over, and stops."));
  const pool = await openService({ cwd, options: { config } }).pool();
  await pool.work({
    runs,
    config,
    stop,
    log: tell,
    onReady: ({ name, queue }) => void print(`${name} is ready for ${plural(runs, "run")} from the queue "${queue}".`),
  });
}

/** The far side of `pool work`, for one run. */
export async function supervise() {
  await (await import("../../orchestrator/runs/pool/life.ts")).superviseLife(process.env);
}
