import { carrierFromEnv } from "../../protocol/trace-context.ts";
import { loadPropagation, traceIdFor } from "../engine/trace-ids.ts";
import { loadSettings } from "../settings/load.ts";
import type { Kept } from "../settings/settings.ts";
import { findRoot } from "../workspace/root.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { planFork } from "./fork.ts";
import { preflight } from "./preflight.ts";
import type { SupervisedRun } from "./run-view.ts";
import { describeStart, findFacts } from "./start-event.ts";
import type { Fork, NewRun, StartRequest } from "./start-request.ts";
import { supervise } from "./supervise.ts";

export async function startRun(context: ServiceContext, request: StartRequest): Promise<SupervisedRun> {
  switch (request.kind) {
    case "new":
      return startNew(context, request);
    case "resume":
      return (await import("./resume.ts")).resumeRun(context, request);
    case "fork":
      return fork(context, request);
  }
}

/** `kept` is from the run that it is forked from. */
async function startNew(context: ServiceContext, request: NewRun, kept?: Kept): Promise<SupervisedRun> {
  const { store, env } = context;
  const { plan, source, cwd, flags, interactive = false, message, commandEnv, outer = carrierFromEnv(env) } = request;
  const settings = await loadSettings({ cwd, flags, env, commandEnv, kept });
  await preflight(settings, { plan: context.share?.samples ?? plan, source, flags, cwd, env });
  settings.warnings.push(...(request.warnings ?? []));
  const { project, toolEnv } = settings;
  const [begun, root, facts] = await Promise.all([
    describeStart(cwd, toolEnv),
    findRoot({ cwd, project }, toolEnv),
    findFacts(cwd, toolEnv, { hasPerson: interactive, isFirst: true }),
    loadPropagation({ outer }),
  ]);
  const started = {
    ...begun,
    root,
    facts,
    traceId: traceIdFor(outer),
    outer,
    project,
    cwd,
    plan,
    flags,
    ...request.started,
  };
  const writer = await store.create(request.project ?? project);
  try {
    const keepAlive =
      flags.keepAlive || request.inPool
        ? await (await import("./keep-alive/watched.ts")).takeWatchdog(context, request, { writer, settings, flags })
        : undefined;
    return await supervise(context, { writer, settings, started: { ...started, keepAlive }, interactive, message }, 0);
  } catch (error) {
    await writer.close().catch(() => {});
    if (writer.isEmpty) await store.remove(writer.id);
    throw error;
  }
}

async function fork(context: ServiceContext, request: Fork): Promise<SupervisedRun> {
  const { kept, ...forked } = await withJournal(context, request.run, (journal) => planFork(journal, request, context));
  return startNew(context, { ...request, ...forked, kind: "new" }, kept);
}
