import { setTimeout as sleep } from "node:timers/promises";
import { unredacted } from "../../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import type { Run } from "../run.ts";
import type { Defer, Outcome } from "./outcome.ts";
import { WorkflowProcess } from "./workflow-process.ts";
import { StepRetries } from "./workflow-retries.ts";
import { Steps } from "./workflow-steps.ts";

/** A module that takes longer to load is left to the run, which has a time limit and can be stopped. */
const CHECK_MS = 5000;

/** Refuses a module that is no workflow. */
export async function loadWorkflow(file: string): Promise<void> {
  const code = new WorkflowProcess("check", {});
  try {
    await Promise.race([code.load(file), sleep(CHECK_MS, undefined, { ref: false })]);
  } catch (error) {
    throw error instanceof UsageError
      ? error
      : new UsageError(`The workflow ${file} does not load: ${messageOf(error)}`);
  } finally {
    await code.end();
  }
}

/** Runs the user's function. */
export function runWorkflow(run: Run, { file, task }: { file: string; task: string }, defer: Defer) {
  run.decided.throwIfAborted();
  const outcome = Promise.withResolvers<Outcome>();
  const fail = (message: string) => outcome.resolve({ status: "failed", message });
  const steps = new Steps(run, new StepRetries(run, (limitMs) => code.untilIdle(limitMs)), fail);
  const code: WorkflowProcess = new WorkflowProcess(run.writer.state.id, { delegate: (step) => steps.take(step) });
  defer(() => code.end());
  code.run(file, unredacted(task, run.settings.secrets)).then(outcome.resolve, (error) => fail(messageOf(error)));
  return outcome.promise;
}
