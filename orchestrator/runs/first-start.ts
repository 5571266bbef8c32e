import { carrierFromEnv } from "../../protocol/trace-context.ts";
import type { WorkerSupply } from "../engine/runtimes/worker-supply.ts";
import { loadPropagation, traceIdFor } from "../engine/trace-ids.ts";
import type { Settings } from "../settings/settings.ts";
import { findRoot } from "../workspace/root.ts";
import type { ServiceContext } from "./context.ts";
import { preflight } from "./preflight.ts";
import type { SupervisedRun } from "./run-view.ts";
import { describeStart, findFacts } from "./start-event.ts";
import type { NewRun } from "./start-request.ts";
import { supervise } from "./supervise.ts";

/** Checks a new run, stores it and supervises it. It gets the id that `workers` were started under. */
export async function makeFirstStart(
  context: ServiceContext,
  request: NewRun,
  settings: Settings,
  workers?: WorkerSupply,
): Promise<SupervisedRun> {
  const { store, env } = context;
  const { plan, source, cwd, flags, interactive = false, message, outer = carrierFromEnv(env) } = request;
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
  const writer = await store.create(request.project ?? project, workers?.run);
  try {
    const keepAlive =
      flags.keepAlive || request.inPool
        ? await (await import("./keep-alive/watched.ts")).takeWatchdog(context, request, { writer, settings, flags })
        : undefined;
    return await supervise(
      context,
      { writer, settings, workers, started: { ...started, keepAlive }, interactive, message },
      0,
    );
  } catch (error) {
    await writer.close().catch(() => {});
    if (writer.isEmpty) await store.remove(writer.id);
    throw error;
  }
}
