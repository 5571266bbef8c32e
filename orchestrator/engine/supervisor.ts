import { Check } from "typebox/schema";
import { Command, type ControlMethods } from "../../protocol/control.ts";
import type { Draft, EventOf } from "../../protocol/events.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import { identify } from "../../system/processes.ts";
import type { Settings } from "../settings/settings.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { Workspace } from "../workspace/workspace.ts";
import { endSharedWork } from "./agent/end.ts";
import { AgentRunners } from "./agent/runners.ts";
import { dropForeignCalls } from "./attempt/close-spans.ts";
import { FirstRequests } from "./cache/first-requests.ts";
import { commandToEvent } from "./commands.ts";
import { watchInputs } from "./input-clocks.ts";
import type { KeptWorkers } from "./jobs/kept-workers.ts";
import { LiveJobs } from "./jobs/live-jobs.ts";
import { McpStarts } from "./mcp-starts.ts";
import { mergeWhileLive } from "./merge.ts";
import { KnownModels } from "./models/known-models.ts";
import { ServerLoad } from "./models/server-load.ts";
import { ABORTED, type Defer, LEFT_BEHIND, type Outcome, totalsOf } from "./plans/outcome.ts";
import type { Correction } from "./plans/retry.ts";
import { runPlan } from "./plans/run-plan.ts";
import type { Run } from "./run.ts";
import { watchLimits } from "./run-limits.ts";
import type { Runtimes } from "./runtimes/runtime.ts";
import type { Share } from "./share.ts";
import { SHORT_OF_MEMORY, Slots } from "./slots.ts";
import { Streams } from "./streams.ts";
import { reasonFor, Suspension, type SuspensionReason } from "./suspension.ts";

export interface Supervisor extends ControlMethods {
  /** Resolves when every process is gone and the run has been let go. Rejects when the journal cannot be written. */
  readonly outcome: Promise<EventOf<"run.ended">>;
  suspend(reason: SuspensionReason, graceMs?: number): void;
  isSuspending(): boolean;
}

export interface SupervisorOptions extends Correction {
  writer: RunWriter;
  settings: Settings;
  runtimes: Runtimes;
  env: NodeJS.ProcessEnv;
  /** Whether a question or an approval waits for a person. */
  interactive: boolean;
  started: Draft<EventOf<"run.started">>;
  keptWorkers?: KeptWorkers;
  share?: Share;
  /** Begins to take commands from other processes. Resolves to the function that stops that. */
  serve(methods: ControlMethods): Promise<() => void>;
}

/** Takes a run from one `run.started` to its `run.ended`. Resolves once it is in the journal and can be controlled. */
export async function startSupervisor(options: SupervisorOptions): Promise<Supervisor> {
  const { writer, settings, runtimes, env, interactive, started, keptWorkers } = options;
  const slots = new Slots(settings.limits.concurrency, () => writer.warnOnce({ message: SHORT_OF_MEMORY }));
  const suspension = new Suspension(slots, writer);
  const decided = new AbortController();
  const run: Run = {
    writer,
    settings,
    runtimes,
    interactive,
    slots,
    suspension,
    decided: decided.signal,
    models: new KnownModels(decided.signal),
    load: new ServerLoad(),
    firstRequests: new FirstRequests(),
    mcpStarts: new McpStarts(),
    streams: new Streams(),
    jobs: keptWorkers?.jobs ?? new LiveJobs(),
    keptWorkers,
    share: options.share,
    workspace: new Workspace(writer, env),
  };
  const suspend = (reason: SuspensionReason, graceMs?: number) => suspension.begin(reason, graceMs);
  const control: ControlMethods = {
    async command(command) {
      if (!Check(Command, command)) throw new UsageError("That is not a command that this run knows.");
      if (command.action === "suspend") {
        suspension.begin(reasonFor(command), command.graceMs);
        return writer.written().catch(() => {}); // A journal that cannot be written stops the run as well.
      }
      writer.record(commandToEvent(command, writer.state, settings.models));
      await writer.written();
    },
    merge: (request) => mergeWhileLive(run, request),
    liveOutput: async ({ agent }) =>
      writer.redact({ ...run.streams.liveOutput(agent), jobs: run.jobs.tailsOf(agent), shortage: slots.shortage }),
  };

  const stopServing = await options.serve(control);
  writer.secrets = settings.secrets;
  writer.on("broken", (error) => suspend({ cause: "crash", message: messageOf(error) }));
  writer.on("event", (event) => {
    if (event.type !== "model.ended") return;
    run.load.close(event.span);
    run.firstRequests.release(event.span);
  });
  const isJustImported = !writer.isEmpty && writer.state.untrusted !== undefined;
  writer.record(started);
  run.jobs.recordIn(writer);
  for (const agent of writer.state.agents.values()) dropForeignCalls(writer, agent, isJustImported);
  for (const message of settings.warnings) writer.record({ type: "warning", message });
  const runners = new AgentRunners(run);
  const clocks = [watchLimits(run), watchInputs(run)];

  const outcome = (async () => {
    const cleanUps: (() => Promise<void>)[] = [];
    const verdict = await firstVerdict(run, options, (cleanUp) => cleanUps.push(cleanUp));
    decided.abort();
    const cleaned = Promise.all(cleanUps.map((cleanUp) => cleanUp()));
    if (verdict.status === "suspended") await run.workspace.stop();
    else abortStragglers(writer);
    await Promise.all([runners.over(), cleaned]);
    const final = await endSharedWork(writer, run.workspace, verdict);
    await Promise.all([run.workspace.stop(), run.workspace.stopRecorder()]);
    for (const stop of clocks) stop();
    await runtimes.close();
    stopServing();
    const keeper = keptWorkers?.size ? identify(process.pid) : undefined;
    run.jobs.recordIn(undefined);
    writer.record({ type: "run.ended", span: started.span, ...final, keeper, ...totalsOf(writer.state) });
    await writer.close();
    return writer.state.ended as EventOf<"run.ended">;
  })();
  await writer.written().catch(() => outcome);
  return { ...control, outcome, suspend, isSuspending: () => suspension.reason !== undefined };
}

async function firstVerdict(run: Run, correction: Correction, defer: Defer): Promise<Outcome> {
  const { writer, suspension } = run;
  const stopped = writer
    .until(() => writer.state.aborting, suspension.signal)
    .then((): Outcome => {
      const { cause, message, signal, failedModels } = suspension.reason ?? {};
      return { status: "suspended", cause, message, signal, failedModels };
    });
  const reached = runPlan(run, correction, defer).catch(
    (error): Outcome => ({ status: "failed", cause: "setup", message: messageOf(error) }),
  );
  const verdict = await Promise.race([reached, stopped]);
  return writer.state.aborting ? ABORTED : verdict;
}

/** A workflow may return, or throw, without having waited for every agent that it started. */
function abortStragglers(writer: RunWriter): void {
  for (const { id, pendingOutcome } of writer.state.topLevel) {
    if (!pendingOutcome)
      writer.record({
        type: "agent.ending",
        agent: id,
        status: "aborted",
        cause: "user",
        message: LEFT_BEHIND,
      });
  }
}
