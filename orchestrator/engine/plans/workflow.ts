import { setImmediate as nextTurn, setTimeout as sleep } from "node:timers/promises";
import { unredacted } from "../../../protocol/secrets.ts";
import { messageOf, UsageError } from "../../../system/errors.ts";
import { clipLine } from "../../../system/text/clip.ts";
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

/** Runs the user's function, and after a resume perhaps again: see `StepRetries`. */
export async function runWorkflow(
  run: Run,
  { file, task }: { file: string; task: string },
  defer: Defer,
): Promise<Outcome> {
  const { writer, settings, decided } = run;
  const excess = Promise.withResolvers<Outcome>();
  const retries = new StepRetries(run);
  const steps = new Steps(run, retries, (message) => excess.resolve({ status: "failed", message }));
  let current: WorkflowProcess | undefined;
  const { pool } = writer.state;
  let nameStrayFiles: (() => Promise<void>) | undefined;
  defer(async () => {
    await current?.end();
    await nameStrayFiles?.();
  });
  if (pool) {
    const { watchMachinesCopy } = await import("../../workspace/travel/stray-files.ts");
    nameStrayFiles = await watchMachinesCopy(writer, pool.repository);
  }

  async function replay(): Promise<Outcome> {
    if (current) await current.end();
    // In a pool's first start, nothing has made that folder yet.
    else if (writer.state.sharedWorktree) await run.workspace.open(writer.state.sharedWorktree, decided);
    decided.throwIfAborted();
    const code = new WorkflowProcess(
      writer.state.mark,
      { delegate: (step) => steps.take(step) },
      writer.state.sharedWorktree?.cwd ?? (pool && writer.state.started.cwd),
    );
    current = code;
    retries.beginReplay(async (limitMs) => {
      await writer.written().then(() => nextTurn()); // The steps that are ready go out first.
      await code.untilIdle(limitMs);
    });
    return code
      .run(file, unredacted(task, settings.secrets))
      .catch((error) => ({ status: "failed", message: messageOf(error) }));
  }

  async function replayUntilSettled(): Promise<Outcome> {
    let latest = await replay();
    let outcome = latest;
    while (latest.status === "failed" && retries.endReplay(latest)) {
      const before = retries.count;
      latest = await replay();
      // One that tried nothing again may have failed only for a failure that was held back.
      if (latest.status === "succeeded" || retries.count > before) outcome = latest;
    }
    if (outcome.status === "failed" && !outcome.failedStep && retries.kept.length > 0 && !decided.aborted) {
      const keys = clipLine(retries.kept.map((key) => `"${key}"`).join(", "), 500);
      const message = `These steps stay failed, since the workflow had continued from their failure: ${keys}. To run one again, give it a new key.`;
      writer.warnOnce({ message });
    }
    return outcome;
  }

  return Promise.race([replayUntilSettled(), excess.promise]);
}
