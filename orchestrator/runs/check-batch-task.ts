import { statSync } from "node:fs";
import { resolve } from "node:path";
import type { BatchTask, Flags, Plan } from "../../protocol/plan.ts";
import { readable } from "../../protocol/rules/verdict.ts";
import { blankedNameIn, unredacted } from "../../protocol/secrets.ts";
import { taskIdOf } from "../../state/batch.ts";
import { UsageError } from "../../system/errors.ts";
import { isWithin } from "../../system/paths.ts";
import { realPath } from "../../system/real-path.ts";
import { definitionOf, leadName } from "../settings/agents/definition.ts";
import type { Settings } from "../settings/settings.ts";
import type { NewRun } from "./start-request.ts";

/** For an error to name. */
export const placeOfTask = (plan: Plan, source: NewRun["source"], agent: string) =>
  source ? `${source.file}:${source.lines[Number(agent) - 1]}` : `Task ${taskIdOf(plan, agent)}`;

/** Refuses a task of a batch that could not run as its record says. `cwd` is the run's folder. */
export function checkBatchTask(
  settings: Settings,
  job: BatchTask,
  { cwd, flags }: { cwd: string; flags: Flags },
): void {
  const { runtime } = definitionOf(settings, job.agent ?? leadName(flags.agent));
  if (job.model && !runtime) settings.models.resolve(job.model);
  if (job.verify && settings.readOnly)
    throw new UsageError("Its verify runs a command, which --read-only does not allow.");
  const lost = job.verify && blankedNameIn(unredacted(job.verify, settings.secrets));
  if (lost) throw new UsageError(`Its verify had a secret in it, which was not stored. Set ${lost} to it.`);
  if (job.cwd === undefined) return;
  const folder = resolve(cwd, job.cwd);
  if (!isWithin(settings.project, folder) || !isWithin(realPath(settings.project), realPath(folder)))
    throw new UsageError(
      `Its cwd, ${job.cwd}, is outside the project ${settings.project}. Run a batch in each project.`,
    );
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory())
    throw new UsageError(`Its cwd is ${folder}, which is no folder. A relative one starts at ${cwd}.`);
  settings.instructions.check(folder, readable(settings.rules, { cwd: folder, project: settings.project }));
}
