import type { LandRequest, TaskLanding } from "../../orchestrator/runs/land.ts";
import type { Runs } from "../../orchestrator/runs/runs.ts";
import { EXIT, exitAfter, type StopSignal } from "../exit.ts";
import { describeTask, describeTotals, mergeCommand } from "../output/landing.ts";
import { printRegardless, tell } from "../output/print.ts";
import { catchSignals } from "../signals.ts";

/** `merge --branch`. Resolves to the exit status. */
export async function land(runs: Runs, run: string, request: Pick<LandRequest, "agent" | "branch" | "verify">) {
  const asked = { run, ...request };
  const tasks: TaskLanding[] = [];
  const stop = new AbortController();
  let stoppedBy: StopSignal | undefined;
  const onTask = (task: TaskLanding) => {
    tasks.push(task);
    return printRegardless(describeTask(task, asked));
  };
  const outcome = runs.land(run, { ...request, signal: stop.signal, onTask });
  catchSignals().suspend({
    outcome,
    suspend({ signal }) {
      stoppedBy = signal;
      stop.abort();
    },
  });
  try {
    await printRegardless([...(await outcome), describeTotals(tasks, asked)].join("\n"));
    return tasks.some((task) => task.outcome === "left out") ? EXIT.failed : EXIT.succeeded;
  } catch (error) {
    if (tasks.length > 0) await printRegardless(describeTotals(tasks, asked));
    if (!stoppedBy) throw error;
    tell(`Stopped by ${stoppedBy}. To go on: ${mergeCommand(asked, request.agent)}`);
    return exitAfter(stoppedBy);
  }
}
