import { numberedTasks } from "../../../state/batch.ts";
import { within } from "../../../system/errors.ts";
import { loadSettings } from "../../settings/load.ts";
import { checkBatchTask, placeOfTask } from "../check-batch-task.ts";
import type { NewRun } from "../start-request.ts";

/** Refuses a task that no machine could run. Only a machine can check its model. */
export async function checkTasksHere({ plan, source, cwd, flags }: NewRun, env: NodeJS.ProcessEnv): Promise<void> {
  const tasks = numberedTasks(plan).filter(({ job }) => job.agent ?? job.cwd ?? job.verify ?? flags.agent);
  if (tasks.length === 0) return;
  const settings = await loadSettings({ cwd, flags, env, isSending: true });
  for (const { job, number } of tasks)
    within(placeOfTask(plan, source, String(number)), () =>
      checkBatchTask(settings, { ...job, model: undefined }, { cwd, flags }),
    );
}
