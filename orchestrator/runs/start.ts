import { checkText } from "../../protocol/plan.ts";
import { carrierFromEnv } from "../../protocol/trace-context.ts";
import type { RunState } from "../../state/state.ts";
import { UsageError } from "../../system/errors.ts";
import { clearAway, closeOpenSpans } from "../engine/take-over.ts";
import { traceIdFor } from "../engine/trace-ids.ts";
import { loadSettings } from "../settings/load.ts";
import type { Kept } from "../settings/settings.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { planFork } from "./fork.ts";
import { keptBy, withFlags } from "./kept.ts";
import { preflight } from "./preflight.ts";
import type { SupervisedRun } from "./run-view.ts";
import { describeStart, findRoot } from "./start-event.ts";
import type { Fork, NewRun, Resume, StartRequest } from "./start-request.ts";
import { supervise } from "./supervise.ts";

export function startRun(context: ServiceContext, request: StartRequest): Promise<SupervisedRun> {
  switch (request.kind) {
    case "new":
      return startNew(context, request);
    case "resume":
      return resume(context, request);
    case "fork":
      return fork(context, request);
  }
}

/** `kept` is from the run that it is forked from. */
async function startNew(context: ServiceContext, request: NewRun, kept?: Kept): Promise<SupervisedRun> {
  const { store, env } = context;
  const { plan, cwd, flags, interactive = false, message, commandEnv, outer = carrierFromEnv(env) } = request;
  const settings = await loadSettings({ cwd, flags, env, commandEnv, kept });
  await preflight(settings, { plan, flags, cwd, env });
  const { project, toolEnv } = settings;
  const [begun, root] = await Promise.all([describeStart(cwd, toolEnv), findRoot({ cwd, project }, toolEnv)]);
  const started = {
    ...begun,
    root,
    traceId: traceIdFor(outer),
    outer,
    project,
    cwd,
    plan,
    flags,
  };
  const writer = await store.create(request.project ?? project);
  try {
    return await supervise(context, { writer, settings, started, interactive, message }, 0);
  } catch (error) {
    await writer.close().catch(() => {});
    if (writer.isEmpty) await store.remove(writer.id);
    throw error;
  }
}

/** Continues a stored run, with its settings read afresh. */
async function resume(context: ServiceContext, request: Resume): Promise<SupervisedRun> {
  const { store, env } = context;
  const { run: id, interactive = false, message, commandEnv } = request;
  const writer = await store.acquire(id);
  if (!writer)
    throw new UsageError(`Run ${id} is live. \`brood watch ${id}\` shows it, and \`brood steer\` gives it a message.`);
  try {
    const { state } = writer;
    const { traceId, outer, project, cwd } = state.started;
    const { seq: after, plan } = state;
    await clearAway(writer, env); // Also for a resume that is refused.
    checkResumable(state, request);
    const flags = withFlags(state.started.flags, request.flags);
    const settings = await loadSettings({ cwd, flags, env, commandEnv, kept: keptBy(state, request.flags) });
    await preflight(settings, { plan, flags, cwd, env, agents: [...state.agents.values()] });
    const root = state.started.root ?? (await findRoot(state.started, settings.toolEnv));
    const started = { ...(await describeStart(cwd, settings.toolEnv)), traceId, outer, project, cwd, root, flags };
    closeOpenSpans(writer);
    return await supervise(context, { writer, settings, started, interactive, message }, after);
  } catch (error) {
    await writer.close().catch(() => {});
    throw error;
  }
}

async function fork(context: ServiceContext, request: Fork): Promise<SupervisedRun> {
  const { kept, ...forked } = await withJournal(context, request.run, (journal) => planFork(journal, request));
  return startNew(context, { ...request, ...forked, kind: "new" }, kept);
}

function checkResumable(state: RunState, { message, flags }: Resume): void {
  const { id, plan, ended, aborting } = state;
  const lead = plan.kind === "task" ? state.topLevel[0]?.name : undefined;
  if (lead && flags.agent && flags.agent.toLowerCase() !== lead.toLowerCase())
    throw new UsageError(`Run ${id} has its agent, ${lead}. \`brood fork\` gives its conversation to another.`);
  if (message !== undefined && aborting)
    throw new UsageError(
      `Run ${id} was being aborted. \`brood abort ${id}\` finishes that, and then it takes a message.`,
    );
  if (message !== undefined) checkText(message, "message");
  if (message !== undefined && plan.kind !== "task")
    throw new UsageError(`Run ${id} is a ${plan.kind}, which has no lead to take a message.`);
  if (message === undefined && (ended?.status === "succeeded" || ended?.status === "aborted")) {
    throw new UsageError(
      `Run ${id} has finished (${ended.status}).${plan.kind === "task" ? " To continue it, give its lead a --message." : ""}`,
    );
  }
}
