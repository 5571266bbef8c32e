import type { Assignment } from "./assignment.ts";

/** What the supervisor asks of a worker. */
export interface WorkerMethods {
  /** Runs one agent until it is told to stop. Afterwards a worker that is `reusable` holds nothing of that agent. */
  work(assignment: Assignment): Promise<{ reusable: boolean }>;
  /** Loads one more extension, only to see that it loads. The worker can run no agent afterwards. */
  check(trial: { run: string; cwd: string; extension: string }): Promise<{ guardsCalls: boolean }>;
}
