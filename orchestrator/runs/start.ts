import { WorkerSupply } from "../engine/runtimes/worker-supply.ts";
import { leadName } from "../settings/agents/definition.ts";
import { loadSettings } from "../settings/load.ts";
import { storeFolder } from "../settings/paths.ts";
import type { Kept } from "../settings/settings.ts";
import { newRunId } from "../store/folders.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import type { SupervisedRun } from "./run-view.ts";
import type { Fork, NewRun, StartRequest } from "./start-request.ts";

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
  const { env } = context;
  const { cwd, flags, commandEnv } = request;
  const settings = await loadSettings({ cwd, flags, env, commandEnv, kept });
  // The first worker starts while the engine loads and git is asked. A pool's run has its id already.
  const isEarly = !request.started?.pool && !settings.agents.get(leadName(flags.agent))?.runtime;
  const workers = isEarly ? new WorkerSupply(newRunId(), settings, storeFolder(env)) : undefined;
  workers?.startFirst();
  try {
    return await (await import("./first-start.ts")).makeFirstStart(context, request, settings, workers);
  } catch (error) {
    await workers?.close();
    throw error;
  }
}

async function fork(context: ServiceContext, request: Fork): Promise<SupervisedRun> {
  const { planFork } = await import("./fork.ts");
  const { kept, ...forked } = await withJournal(context, request.run, (journal) => planFork(journal, request, context));
  return startNew(context, { ...request, ...forked, kind: "new" }, kept);
}
