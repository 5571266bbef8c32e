import { once } from "node:events";
import type { RunView } from "../../orchestrator/runs/run-view.ts";
import type { Faults } from "./script.ts";

/** Both faults are real, and the supervisor is told of neither: it has to notice them. */
export function faultsIn(run: Promise<RunView>): Faults {
  let hasStalled = false;
  let hasCrashed = false;
  return {
    async stall({ signal }) {
      if (hasStalled) return;
      hasStalled = true;
      await once(signal, "abort");
    },
    async crash({ task, signal }) {
      if (hasCrashed) return;
      hasCrashed = true;
      // The worker is waiting for this very reply, so the pid is still its own.
      process.kill(workerOf(await run, task), "SIGKILL");
      await once(signal, "abort");
    },
  };
}

function workerOf(run: RunView, task: string): number {
  const events = [...run.read()];
  const { agent } = events.filter((event) => event.type === "agent.created").find((event) => event.task === task) ?? {};
  const attempt = events.filter((event) => event.type === "attempt.started").findLast((event) => event.agent === agent);
  if (!attempt) throw new Error(`The demo found no worker for the task "${task}".`);
  return attempt.pid;
}
