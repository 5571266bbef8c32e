import ms from "ms";
import { Value } from "typebox/value";
import { Command, type ControlMethods } from "../../protocol/control.ts";
import type { Draft, EventOf } from "../../protocol/events.ts";
import type { Failure } from "../../protocol/failure.ts";
import { Countdown } from "../../system/countdown.ts";
import { messageOf, UsageError } from "../../system/errors.ts";
import type { Settings } from "../settings/settings.ts";
import type { Ledger } from "../store/run-writer.ts";
import { serveControl } from "../store/socket.ts";
import { Workspace } from "../workspace/workspace.ts";
import { Lives } from "./agent/runners.ts";
import { eventFor } from "./commands.ts";
import { KnownModels } from "./models/known-models.ts";
import { ServerLoad } from "./models/server-load.ts";
import { ABORTED, type Defer, LEFT_BEHIND, type Outcome } from "./plans/outcome.ts";
import { type Occasion, pursue } from "./plans/run-plan.ts";
import type { Run } from "./run.ts";
import type { Runtimes } from "./runtimes/runtime.ts";
import { Places } from "./slots.ts";
import { Streams } from "./streams.ts";
import { Suspension } from "./suspension.ts";

export interface Supervisor extends ControlMethods {
  /** Resolves when every process is gone and the run has been let go. Rejects when the journal cannot be written. */
  readonly outcome: Promise<EventOf<"run.ended">>;
  suspend(reason: Failure): void;
}

export interface Commission extends Occasion {
  ledger: Ledger;
  settings: Settings;
  runtimes: Runtimes;
  env: NodeJS.ProcessEnv;
  attended: boolean;
  started: Draft<EventOf<"run.started">>;
}

/** Takes a run from one `run.started` to its `run.ended`. Resolves once it is in the journal and can be controlled. */
export async function startSupervisor({
  ledger,
  settings,
  runtimes,
  env,
  attended,
  started,
  ...occasion
}: Commission): Promise<Supervisor> {
  const places = new Places(settings.limits.concurrency);
  const suspension = new Suspension(places);
  const decided = new AbortController();
  const run: Run = {
    ledger,
    settings,
    runtimes,
    attended,
    places,
    suspension,
    decided: decided.signal,
    models: new KnownModels(decided.signal),
    load: new ServerLoad(),
    streams: new Streams(),
    workspace: new Workspace(ledger, env),
  };
  const suspend = (reason: Failure) => suspension.begin(reason, "none");
  const control: ControlMethods = {
    async command(command) {
      if (!Value.Check(Command, command)) throw new UsageError("That is not a command that this run knows.");
      ledger.record(eventFor(command, ledger.state, settings.models));
      await ledger.written();
    },
    glimpse: async ({ agent }) => ledger.redact(run.streams.glimpse(agent)),
  };

  const stopServing = await serveControl(ledger.run.folder, control);
  ledger.secrets = settings.secrets;
  ledger.on("broken", (error) => suspend({ cause: "crash", message: messageOf(error) }));
  ledger.on("event", (event) => event.type === "model.ended" && run.load.close(event.span));
  ledger.record(started);
  for (const message of settings.warnings) ledger.record({ type: "warning", message });
  const lives = new Lives(run);
  const timeLimit = new Countdown(settings.runTimeout, () =>
    suspend({ cause: "timeout", message: `It reached its time limit of ${ms(settings.runTimeout ?? 0)}` }),
  );

  const outcome = (async () => {
    const cleanUps: (() => Promise<void>)[] = [];
    const verdict = await firstVerdict(run, occasion, (cleanUp) => cleanUps.push(cleanUp));
    decided.abort();
    const cleaned = Promise.all(cleanUps.map((cleanUp) => cleanUp()));
    if (verdict.status === "suspended") await run.workspace.stop();
    else abortStragglers(ledger);
    await lives.over();
    await run.workspace.stop();
    timeLimit.stop();
    await Promise.all([runtimes.close(), cleaned]);
    stopServing();
    const { usage, unavailableServers: servers } = ledger.state;
    const unavailableServers = servers.size > 0 ? [...servers].sort() : undefined;
    ledger.record({ type: "run.ended", span: started.span, ...verdict, unavailableServers, usage });
    await ledger.close();
    return ledger.state.ended as EventOf<"run.ended">;
  })();
  await ledger.written().catch(() => outcome);
  return { ...control, outcome, suspend };
}

async function firstVerdict(run: Run, occasion: Occasion, defer: Defer): Promise<Outcome> {
  const { ledger, suspension } = run;
  const stopped = ledger
    .until(() => ledger.state.aborting, suspension.signal)
    .then((): Outcome => {
      const { cause, message } = suspension.reason ?? {};
      return { status: "suspended", cause, message };
    });
  const reached = pursue(run, occasion, defer).catch(
    (error): Outcome => ({ status: "failed", cause: "setup", message: messageOf(error) }),
  );
  const verdict = await Promise.race([reached, stopped]);
  return ledger.state.aborting ? ABORTED : verdict;
}

/** A workflow may return, or throw, without having waited for every agent that it started. */
function abortStragglers(ledger: Ledger): void {
  for (const { id, fate } of ledger.state.topLevel) {
    if (!fate)
      ledger.record({
        type: "agent.ending",
        agent: id,
        status: "aborted",
        cause: "user",
        message: LEFT_BEHIND,
      });
  }
}
