import type { Command } from "../../protocol/control.ts";
import { stopsRun } from "../../protocol/control.ts";
import type { EventOf } from "../../protocol/events.ts";
import { RunReader } from "../../state/reader.ts";
import { endOf, isCrashEnd, isLive } from "../../state/snapshot.ts";
import { Countdown } from "../../system/countdown.ts";
import { Unanswered, UsageError } from "../../system/errors.ts";
import { poolOf, type ServiceContext } from "./context.ts";
import { untilReached } from "./reach.ts";
import type { RunView } from "./run-view.ts";

/** How long a run may take to stop, once its grace is over. */
const STOP_MS = 60_000;

/** To the supervisor in another process, or straight to the journal when there is none. */
export async function sendCommand(context: ServiceContext, id: string, given: Command): Promise<void> {
  if (given.action === "answer" && context.env.BROOD_RUN) {
    throw new UsageError(
      "Only a person may answer a request, and BROOD_RUN says that this is an agent's command. Use your own terminal.",
    );
  }
  // A pool's machine does not know this person's secrets.
  const isSent = ("text" in given || "instructions" in given) && context.stores && !context.stores.local.has(id);
  const command = isSent ? await (await import("./secrets.ts")).withoutOwnSecrets(context, id, given) : given;
  const send = () => deliver(context, id, command);
  if (!stopsRun(command) || !(await context.store.watchdogOf(id))) return send();
  return (await import("./keep-alive/stop.ts")).stopKeptAlive(context, id, command.action, send);
}

async function deliver(context: ServiceContext, id: string, command: Command): Promise<void> {
  const isDelivered = await untilReached(async () => {
    const pool = await poolOf(context, id);
    const inBatch = pool && (await (await import("./pool/batch-command.ts")).commandBatch(context, pool, id, command));
    if (inBatch !== undefined) return inBatch || undefined;
    if (await context.store.send(id, command)) return true;
    return (await (await import("./offline.ts")).commandOffline(context, id, command)) || undefined;
  });
  if (!isDelivered) throw new Unanswered(`Run ${id} is held by a supervisor that cannot be reached.`);
}

export interface SuspendOptions {
  /** How long running requests and calls may go on. */
  graceMs?: number;
  /** Called when a live run has taken the command, and the wait for it begins. */
  onAsked?(): void;
}

export async function suspendAndWait(
  view: RunView,
  { graceMs = 0, onAsked }: SuspendOptions,
): Promise<EventOf<"run.ended">> {
  let stopped: EventOf<"run.ended"> | undefined;
  const reader = new RunReader(view, (event, { ended }) => {
    // By the time that this is read, someone may have resumed it. A crash's end is that of an earlier start.
    if (event.type === "run.ended" && !isCrashEnd(event)) stopped ??= ended;
    if (event.type === "resume.cancelled") stopped = ended;
  });
  reader.read();
  stopped = undefined;
  await view.command({ action: "suspend", graceMs });
  if (isLive(reader.read())) onAsked?.();
  if (stopped) return stopped;

  const timeUp = new AbortController();
  const clock = new Countdown(graceMs + STOP_MS, () => timeUp.abort());
  try {
    for await (const snapshot of reader.follow(timeUp.signal)) {
      const end = stopped ?? (snapshot.supervised ? undefined : endOf(snapshot));
      if (end) return end;
    }
  } finally {
    clock.stop();
  }
  throw new Error(`Run ${view.id} was told to suspend, and has not stopped. \`brood status ${view.id}\` shows it.`);
}
