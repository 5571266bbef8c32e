import { once, setMaxListeners } from "node:events";
import { rmSync } from "node:fs";
import type { EventOf } from "../../protocol/events.ts";
import { checkText, type Flags, type Plan } from "../../protocol/plan.ts";
import { carrierFromEnv, type TraceCarrier } from "../../protocol/trace-context.ts";
import type { RunState } from "../../state/state.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { exportLive } from "../../tracing/export.ts";
import { openRuntimes } from "../engine/runtimes/runtimes.ts";
import { type SupervisorOptions, startSupervisor } from "../engine/supervisor.ts";
import { clearAway, closeOpenSpans } from "../engine/take-over.ts";
import { newSpanId, traceIdFor } from "../engine/trace-ids.ts";
import { loadSettings } from "../settings/load.ts";
import { storeFolder } from "../settings/paths.ts";
import type { Kept, Settings } from "../settings/settings.ts";
import { createRunFolder, type StoredRun } from "../store/folders.ts";
import { Journal } from "../store/journal.ts";
import { RunWriter } from "../store/run-writer.ts";
import { forkAt } from "./fork.ts";
import { keptBy, withFlags } from "./kept.ts";
import { openView } from "./open-view.ts";
import { preflight } from "./preflight.ts";
import type { RunView } from "./run-view.ts";

export interface Launch {
  cwd: string;
  flags: Flags;
  env: NodeJS.ProcessEnv;
  /** Whether a request waits for a person. */
  interactive: boolean;
  /** The trace that the run joins. Default: the one in `env`. */
  outer?: TraceCarrier;
  /** The folder whose `last` run this is. Default: the project folder of `cwd`. */
  project?: string;
  /** For the lead, on top of its task. */
  message?: string;
  /** From the run that it is forked from. */
  kept?: Kept;
}

export interface SupervisedRun {
  stored: StoredRun;
  view: RunView;
  /** The `seq` before the first event of this start. */
  after: number;
  /** Resolves once every process is gone. Rejects with a `StoreError` when the journal cannot be written. */
  outcome: Promise<EventOf<"run.ended">>;
  /** Resolves soon after the outcome, when its spans have been sent: to a warning, if they could not be. */
  exported: Promise<string | undefined>;
  suspend(cause: "signal" | "user", message?: string): void;
}

/** Starts a new run. Whatever is wrong with it is a `UsageError`, before anything is stored. */
export async function launch(plan: Plan, how: Launch): Promise<SupervisedRun> {
  const { cwd, flags, env, kept, outer = carrierFromEnv(env) } = how;
  const settings = await loadSettings({ cwd, flags, env, kept });
  await preflight(settings, { plan, flags, cwd, env });
  const writer = createWriter(storeFolder(env), how.project ?? settings.project);
  const origin = { traceId: traceIdFor(outer), outer, project: settings.project, cwd, plan };
  try {
    return await supervise(writer, settings, how, { after: 0, retry: false, origin });
  } catch (error) {
    await writer.close().catch(() => {});
    if (writer.isEmpty) rmSync(writer.run.folder, { recursive: true, force: true });
    throw error;
  }
}

/** Continues a stored run, with its settings read afresh. */
export async function relaunch(run: StoredRun, how: Omit<Launch, "cwd">): Promise<SupervisedRun> {
  const writer = RunWriter.open(run);
  if (!writer)
    throw new UsageError(
      `Run ${run.id} is live. \`brood watch ${run.id}\` shows it, and \`brood steer\` gives it a message.`,
    );
  try {
    const { state } = writer;
    const { traceId, outer, project, cwd } = state.started;
    const { seq: after, plan, ended } = state;
    await clearAway(writer); // Also for a resume that is refused.
    checkResumable(state, how);
    const flags = withFlags(state.started.flags, how.flags);
    const settings = await loadSettings({ cwd, flags, env: how.env, kept: keptBy(state, how.flags) });
    await preflight(settings, { plan, flags, cwd, env: how.env, agents: [...state.agents.values()] });
    closeOpenSpans(writer);
    return await supervise(
      writer,
      settings,
      { ...how, flags },
      { after, retry: ended?.status === "failed", origin: { traceId, outer, project, cwd } },
    );
  } catch (error) {
    await writer.close().catch(() => {});
    throw error;
  }
}

/** Starts a new run from the lead's conversation as it stood at one event of another. */
export function fork(run: StoredRun, { at, ...how }: Omit<Launch, "cwd"> & { at: number }): Promise<SupervisedRun> {
  if (how.message !== undefined) checkText(how.message, "message");
  const journal = Journal.open(run, "read");
  try {
    const { flags, plan, ...origin } = forkAt(journal, at, how.message !== undefined, how.flags);
    return launch(plan, { ...how, ...origin, flags: withFlags(flags, how.flags) });
  } finally {
    journal.close();
  }
}

interface Start {
  after: number;
  retry: boolean;
  origin: Pick<SupervisorOptions["started"], "traceId" | "outer" | "project" | "cwd" | "plan">;
}

async function supervise(
  writer: RunWriter,
  settings: Settings,
  { flags, env, interactive, message }: Omit<Launch, "cwd">,
  { after, retry, origin }: Start,
): Promise<SupervisedRun> {
  const { tokens, cost } = settings.limits;
  const started = {
    type: "run.started" as const,
    span: newSpanId(),
    pid: process.pid,
    ...origin,
    flags,
    budget: { tokens, cost },
    keyVariables: settings.keyVariables,
    model: settings.model,
    hosts: settings.hosts,
  };
  const runtimes = openRuntimes(writer.run.id, settings, env);
  const supervisor = await startSupervisor({
    writer,
    settings,
    runtimes,
    env,
    interactive,
    started,
    message,
    retry,
  });

  const over = new AbortController();
  setMaxListeners(0, over.signal); // One for each follower.
  const outcome = supervisor.outcome.finally(() => over.abort());
  outcome.catch(() => {}); // A caller may come to it late.
  const view = openView(writer.run, {
    ...supervisor,
    over: over.signal,
    changed: (signal) =>
      once(writer, "written", { signal: AbortSignal.any([over.signal, ...(signal ? [signal] : [])]) }).then(
        () => {},
        () => {},
      ),
  });
  return {
    stored: writer.run,
    view,
    after,
    outcome,
    exported: exportLive(view, after, env),
    suspend: (cause, message = "The run was asked to stop") => supervisor.suspend({ cause, message }),
  };
}

function createWriter(store: string, project: string): RunWriter {
  let run: StoredRun | undefined;
  try {
    run = createRunFolder(store, project);
    return RunWriter.create(run);
  } catch (error) {
    if (run) rmSync(run.folder, { recursive: true, force: true });
    throw new UsageError(
      `Runs cannot be stored in ${store}: ${messageOf(error)}. Make room there, or set BROOD_HOME to another folder.`,
    );
  }
}

function checkResumable(state: RunState, { message, flags }: Pick<Launch, "message" | "flags">): void {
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
