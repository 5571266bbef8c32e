import { once, setMaxListeners } from "node:events";
import type { Command } from "../../protocol/control.ts";
import type { EventSource } from "../../state/event-source.ts";
import { advance } from "../../state/fold.ts";
import type { RunState } from "../../state/state.ts";
import { openRuntimes } from "../engine/runtimes/runtimes.ts";
import type { WorkerSupply } from "../engine/runtimes/worker-supply.ts";
import { type SupervisorOptions, startSupervisor } from "../engine/supervisor.ts";
import { HANDED_OVER, reasonFor } from "../engine/suspension.ts";
import { loadPropagation } from "../engine/trace-ids.ts";
import { changeControls } from "./change-controls.ts";
import { sendCommand } from "./command.ts";
import { type ServiceContext, withJournal } from "./context.ts";
import { exportStart, planExport } from "./export-spans.ts";
import { summarizeWork } from "./review.ts";
import type { SupervisedRun } from "./run-view.ts";

type Checked = Pick<SupervisorOptions, "writer" | "settings" | "interactive" | "message" | "fresh" | "compact"> & {
  started: Omit<SupervisorOptions["started"], "budget">;
  /** If a worker has been started for it already. */
  workers?: WorkerSupply;
};

/** Puts a start that has been checked together with its supervisor, its view and the export of its spans. */
export async function supervise(context: ServiceContext, start: Checked, after: number): Promise<SupervisedRun> {
  const { store, env, share } = context;
  const { writer, settings } = start;
  const { id } = writer;
  // They are how a pool's files travel.
  if (writer.isEmpty ? start.started.pool : writer.state.pool) settings.checkpoints = true;
  const started = await completeStart(context, settings, { ...start.started, ...share?.trace });
  const notifier = settings.notify.length > 0 ? await import("./notify/start-notifier.ts") : undefined;
  const supervisor = await startSupervisor({
    ...start,
    env,
    keptWorkers: await context.keeper?.workersFor(context, id, settings.secrets),
    share,
    started,
    runtimes: openRuntimes(
      writer.isEmpty ? (start.started.pool?.mark ?? id) : writer.state.mark,
      settings,
      env,
      start.workers,
    ),
    serve: (methods) => store.serve(id, methods),
  });

  const over = new AbortController();
  setMaxListeners(0, over.signal); // One for each follower.
  const outcome = supervisor.outcome.finally(() => over.abort());
  outcome.catch(() => {}); // A caller may come to it late.
  const lingers = Boolean(context.isDetached);
  const inPool = start.started.keepAlive?.inPool ? { cwd: start.started.cwd } : undefined;
  const notified = notifier?.notifyOf({ writer, settings, env, after, lingers, inPool }, outcome);
  const journal = await store.open(id, {
    liveOutput: supervisor.liveOutput,
    over: over.signal,
    changed: (signal) =>
      once(writer, "written", { signal: AbortSignal.any([over.signal, ...(signal ? [signal] : [])]) }).then(
        () => {},
        () => {},
      ),
  });
  const command = (given: Command) =>
    over.signal.aborted ? sendCommand(context, id, given) : supervisor.command(given);
  return {
    id,
    view: { ...journal, ...changeControls(context, id), command },
    after,
    outcome,
    exported: joinWarnings(exportStart(context, writer, journal, after), notified),
    summarizeWork: async () =>
      summarizeWork(context, await withJournal(context, id, (stored) => catchUp(writer.state, stored))),
    isSuspending: supervisor.isSuspending,
    suspend(why = {}) {
      if ("graceMs" in why) void supervisor.command({ action: "suspend", graceMs: why.graceMs });
      else if ("handOverMs" in why) supervisor.suspend(HANDED_OVER, why.handOverMs);
      else supervisor.suspend(reasonFor(why));
    },
  };
}

/** Adds what the settings and the `OTEL_*` variables say of a start. */
export async function completeStart(context: ServiceContext, settings: Checked["settings"], begun: Checked["started"]) {
  const tracing = await planExport(context, begun);
  settings.warnings.push(...tracing.warnings);
  await loadPropagation({ ...begun, ...tracing.started });
  const { limits, keyVariables, model, hosts, hasOwnEnv, stuckMs, notify } = settings;
  return {
    ...begun,
    ...tracing.started,
    budget: { tokens: limits.tokens, cost: limits.cost },
    keyVariables,
    model,
    hosts,
    stuckMs,
    ...(notify.length > 0 && { notifies: true }),
    ...(hasOwnEnv && { hasOwnEnv }),
  };
}

async function joinWarnings(...warnings: (Promise<string | undefined> | undefined)[]): Promise<string | undefined> {
  return (await Promise.all(warnings)).filter(Boolean).join("\n") || undefined;
}

/** A merge or an undo may have followed the run's end. To read the whole journal again would take longer. */
function catchUp(state: RunState, journal: EventSource): RunState {
  for (const event of journal.read({ after: state.seq })) advance(state, event);
  return state;
}
