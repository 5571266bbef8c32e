import { checkText } from "../../protocol/plan.ts";
import { isSlice } from "../../state/batch.ts";
import { hasTurnsToCompact, isEnding } from "../../state/display-state.ts";
import { hasFailedTask, hasFinished } from "../../state/offers.ts";
import type { RunState } from "../../state/state.ts";
import { topLevelSource } from "../../state/tree.ts";
import { UsageError } from "../../system/errors.ts";
import { clearAway, closeOpenSpans } from "../engine/take-over.ts";
import { loadSettings } from "../settings/load.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { findRoot } from "../workspace/root.ts";
import { Workspace } from "../workspace/workspace.ts";
import type { ServiceContext } from "./context.ts";
import { flagsToGoOn } from "./imported-flags.ts";
import { acquireIfOwed } from "./keep-alive/owed.ts";
import { takeWatchdog } from "./keep-alive/watched.ts";
import { checkEnvGiven, keptBy } from "./kept.ts";
import { endDecided } from "./offline.ts";
import { preflight } from "./preflight.ts";
import { checkPersonsFiles, restoreWork } from "./restore.ts";
import type { SupervisedRun } from "./run-view.ts";
import { describeStart, findFacts } from "./start-event.ts";
import type { Resume } from "./start-request.ts";
import { supervise } from "./supervise.ts";

/** Continues a stored run, with its settings read afresh. */
export async function resumeRun(context: ServiceContext, request: Resume): Promise<SupervisedRun> {
  const { store, env } = context;
  const { run: id, interactive = false, message, fresh, compact, commandEnv } = request;
  await context.keeper?.idle();
  const writer = await (request.replaces ? acquireIfOwed(context, request) : store.acquire(id));
  if (!writer) throw stillLive(id);
  const notes: string[] = [];
  try {
    const { state } = writer;
    const { traceId, outer, project, cwd } = state.started;
    const { seq: after, plan } = state;
    // Also for a resume that is refused.
    await clearAway(writer, env, { isResume: true, isAutomatic: request.watchdog?.isAutomatic });
    checkResumable(state, request);
    checkEnvGiven(state, commandEnv);
    const flags = await flagsToGoOn(state, request, env);
    for (const key of request.without ?? []) if (request.flags[key] === undefined) delete flags[key];
    const settings = await loadSettings({ cwd, flags, env, commandEnv, kept: keptBy(state, request.flags) });
    const isModelGiven = request.flags.model !== undefined || undefined;
    await preflight(settings, {
      plan: context.share?.samples ?? plan,
      flags,
      cwd,
      env,
      earlier: { state, isModelGiven },
    });
    const root = state.started.root ?? (await findRoot(state.started, settings.toolEnv));
    writer.secrets = settings.secrets;
    await prepareFiles(writer, request, env, (note) => notes.push(note));
    settings.warnings.push(...notes, ...(request.warnings ?? []));
    const started = {
      ...(await describeStart(cwd, settings.toolEnv)),
      traceId,
      outer,
      project,
      cwd,
      root,
      facts: await findFacts(cwd, settings.toolEnv, { hasPerson: interactive, isFirst: false }),
      flags,
      isModelGiven,
      keepAlive: await takeWatchdog(context, request, { writer, settings, flags }),
    };
    closeOpenSpans(writer);
    return await supervise(context, { writer, settings, started, interactive, message, fresh, compact }, after);
  } catch (error) {
    // What was done on the way stays done.
    for (const note of notes) context.warn(note);
    await writer.close().catch(() => {});
    throw error;
  }
}

/** Sees that the files are as the agents take them to be. `tell` gets what the person should hear of that. */
async function prepareFiles(writer: RunWriter, request: Resume, env: NodeJS.ProcessEnv, tell: (note: string) => void) {
  const { state } = writer;
  const { message, fresh, allowMissing } = request;
  const workspace = new Workspace(writer, env);
  await checkPersonsFiles(writer, workspace, request, tell);
  for (const note of await restoreWork(writer, workspace, { allowMissing, isResume: true })) tell(note);
  // A task that was failing as the run stopped is among those that are corrected.
  if (state.plan.kind === "batch" && (fresh || message !== undefined) && state.topLevel.some(isEnding))
    await endDecided(writer, env);
  if (fresh) await (await import("./start-over.ts")).clearFailedWork(writer, workspace, tell);
  // A workflow's own code works there, before any of its agents does.
  const source = topLevelSource(state);
  if (source) await workspace.open(source);
}

export const stillLive = (id: string) =>
  new UsageError(`Run ${id} is live. \`brood watch ${id}\` shows it, and \`brood steer\` gives it a message.`);

export function checkResumable(state: RunState, { message, fresh, compact, flags }: Resume): void {
  const { id, plan, ended, aborting, topLevel } = state;
  const lead = plan.kind === "task" ? topLevel[0]?.name : undefined;
  if (lead && flags.agent && flags.agent.toLowerCase() !== lead.toLowerCase())
    throw new UsageError(`Run ${id} has its agent, ${lead}. \`brood fork\` gives its conversation to another.`);
  if ((message !== undefined || fresh) && aborting)
    throw new UsageError(
      `Run ${id} was being aborted. \`brood abort ${id}\` finishes that, and then it takes a message.`,
    );
  if (message !== undefined) checkText(message, "message");
  if (message !== undefined && plan.kind === "workflow")
    throw new UsageError(`Run ${id} is a workflow, which has no lead to take a message.`);
  if (compact && (ended?.status !== "succeeded" || !topLevel[0]?.answer || !hasTurnsToCompact(topLevel[0])))
    throw new UsageError(
      `The lead of run ${id} has not answered, so it cannot be compacted yet. Give it a message first.`,
    );
  if (fresh && plan.kind !== "batch")
    throw new UsageError(`--fresh is for the failed tasks of a batch, and run ${id} is a ${plan.kind}.`);
  // A slice may have been dealt a task of which it never heard.
  if (ended && hasFinished(state) && !isSlice(plan)) {
    if (plan.kind !== "task") throw new UsageError(`Run ${id} has finished (${ended.status}).`);
    if (message === undefined && !compact)
      throw new UsageError(`Run ${id} has finished (${ended.status}). To continue it, give its lead a --message.`);
  }
  if (plan.kind === "batch" && (message !== undefined || fresh) && !hasFailedTask(state))
    throw new UsageError(
      `No task of run ${id} has failed, so ${fresh ? "none would start over" : "none would get the message"}. \`brood steer\` gives a message to one that has not ended.`,
    );
}
