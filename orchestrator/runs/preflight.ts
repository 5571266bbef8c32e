import { existsSync, mkdirSync } from "node:fs";
import { type BatchTask, checkText, type Flags, type Plan } from "../../protocol/plan.ts";
import { blankedNameIn } from "../../protocol/secrets.ts";
import { tasksToRun } from "../../state/batch.ts";
import type { AgentState, RunState } from "../../state/state.ts";
import { worktreeOf } from "../../state/tree.ts";
import { messageOf, UsageError, within } from "../../system/errors.ts";
import { checkSchema } from "../engine/agent/answer-schema.ts";
import { checkBounds } from "../engine/agent/bounds.ts";
import { modelUnder, topLevelModel } from "../engine/agent/profile.ts";
import { definitionOf, leadName } from "../settings/agents/definition.ts";
import type { Settings } from "../settings/settings.ts";
import { checkRepository } from "../workspace/workspace.ts";
import { checkBatchTask, placeOfTask } from "./check-batch-task.ts";
import { checkName } from "./name.ts";
import type { NewRun } from "./start-request.ts";

interface PreflightInput extends Pick<NewRun, "plan" | "source" | "flags" | "cwd"> {
  env: NodeJS.ProcessEnv;
  /** On a resume: the run so far, and whether its `--model` is given anew. */
  earlier?: { state: RunState; isModelGiven?: boolean };
}

/** Finds what is wrong with a run while that costs nothing: before an event is stored or a model asked. */
export async function preflight(
  settings: Settings,
  { plan, source, flags, cwd, env, earlier }: PreflightInput,
): Promise<void> {
  const agents = [...(earlier?.state.agents.values() ?? [])];
  // An isolated run's agents have it in their worktrees.
  const folder = earlier?.state.isolation && !flags.readOnly ? earlier.state.isolation.root : cwd;
  if (!existsSync(folder)) throw new UsageError(`The run's folder ${folder} does not exist.`);
  checkRequest(plan, flags);
  checkTopLevelFlags(settings, flags, agents);
  if (plan.kind === "workflow") await (await import("../engine/plans/workflow.ts")).loadWorkflow(plan.file);
  // An agent on another runtime cannot delegate, and Pi loads its own extensions.
  const lead = plan.kind === "task" ? settings.agents.get(agents[0]?.name ?? leadName(flags.agent)) : undefined;
  if (lead?.runtime) settings.extensions = settings.extensions.filter(({ isPis }) => !isPis);
  if (settings.extensions.length > 0) {
    const { checkExtensions } = await import("./check-extensions.ts");
    const warn = (message: string) => settings.warnings.push(message);
    Object.assign(settings, await checkExtensions(settings, existsSync(cwd) ? cwd : folder, warn));
  }
  // A top-level agent that has failed is tried again, and a lead may be given a message.
  for (const agent of agents) {
    const isDone = agent.ended && (agent.parent || (agent.ended.status !== "failed" && plan.kind !== "task"));
    if (isDone) continue;
    const definition = definitionOf(settings, agent.name);
    checkBounds(settings, definition, agent);
    if (!definition.runtime) checkKeptModel(settings, flags, agent, earlier?.isModelGiven);
  }

  const isModelReplaced = earlier?.isModelGiven || earlier?.state.isModelReplaced;
  const jobs = tasksToRun(plan, agents).map((each) =>
    isModelReplaced ? { ...each, job: { ...each.job, model: undefined } } : each,
  );
  for (const { job, agent } of jobs) {
    // One that has begun was checked above, with the model that it has now. A worktree may have a folder that is not here.
    const begun = earlier?.state.agents.get(agent);
    const own = { model: begun ? undefined : job.model, cwd: begun && worktreeOf(begun) ? undefined : job.cwd };
    within(placeOfTask(plan, source, agent), () => checkBatchTask(settings, { ...job, ...own }, { cwd, flags }));
  }
  const nameOf = ({ job }: { job: BatchTask }) => job.agent ?? leadName(flags.agent);
  const withoutModel = new Set(jobs.filter(({ job }) => !job.model).map(nameOf));
  const firstNames =
    plan.kind === "batch"
      ? jobs.map(nameOf)
      : [agents[0]?.name ?? flags.agent ?? (plan.kind === "workflow" ? "general" : "lead")];
  for (const name of new Set(firstNames)) {
    const definition = definitionOf(settings, name);
    const isolation = flags.worktree || (plan.kind === "task" && plan.isolation) || definition.isolation;
    checkBounds(settings, definition, { isIsolated: isolation !== undefined });
    const needsModel = plan.kind === "batch" ? withoutModel.has(name) : plan.kind === "workflow" || agents.length === 0;
    if (!definition.runtime && needsModel) topLevelModel(settings, definition.model, flags.model);
    if (isolation && agents.length === 0) await checkRepository(cwd, settings.toolEnv);
  }
  if (settings.sandbox) await (await import("./check-sandbox.ts")).checkSandbox(env);
  for (const folder of settings.dataFolders) mkdirSync(folder, { recursive: true, mode: 0o700 });
}

/** The part that needs no settings and no machine. */
export function checkRequest(plan: Plan, { name, maxFailures, verify, schema, worktree, readOnly }: Flags): void {
  if (plan.kind === "task") checkText(plan.task, "task");
  if (plan.kind === "task" && plan.schema) checkSchema(plan.schema);
  if (name !== undefined) checkName(name);
  if (maxFailures !== undefined && plan.kind !== "batch")
    throw new UsageError(`--max-failures counts the tasks of a batch, and this run is a ${plan.kind}.`);
  if (schema) within("--schema", () => checkSchema(schema));
  if (readOnly && (verify || worktree))
    throw new UsageError(
      `${verify ? "--verify runs a command" : "--worktree makes a branch"}, which --read-only does not allow.`,
    );
}

function checkTopLevelFlags({ secrets }: Settings, { verify, worktree }: Flags, agents: AgentState[]): void {
  if (verify && blankedNameIn(verify, secrets))
    throw new UsageError("The run's --verify had a secret in it, which was not stored. Give --verify again.");
  const atHome = agents.find(({ parent, isIsolated }) => !parent && !isIsolated);
  if (worktree && atHome)
    throw new UsageError(
      `--worktree comes too late: agent ${atHome.id} has begun in your own files. \`brood fork --worktree\` starts anew from a task's conversation.`,
    );
}

function checkKeptModel(settings: Settings, flags: Flags, agent: AgentState, isModelGiven?: boolean): void {
  try {
    modelUnder(settings, flags, agent, ({ chosenModel, parent }) =>
      parent || !isModelGiven ? chosenModel : undefined,
    );
  } catch (error) {
    const remedy = agent.parent ? "" : " To go on with another model, name it with --model.";
    throw new UsageError(`Agent ${agent.id} cannot go on. ${messageOf(error)}${remedy}`);
  }
}
