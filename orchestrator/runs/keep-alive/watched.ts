import type { EventOf } from "../../../protocol/events.ts";
import type { Flags } from "../../../protocol/plan.ts";
import { describeLostWatchdog, nextResumeOf } from "../../../state/keep-alive.ts";
import { definitionOf, leadName } from "../../settings/agents/definition.ts";
import type { Settings } from "../../settings/settings.ts";
import type { RunWriter } from "../../store/run-writer.ts";
import type { ServiceContext } from "../context.ts";
import { tellParent } from "../detach.ts";
import type { StartRequest } from "../start-request.ts";

/** A supervisor does more between two turns of its event loop than a worker, and much is lost with it. */
const HEARTBEATS = 10;
export const MIN_SILENCE_MS = 10_000;

/** What a watchdog needs of the run's settings, which it does not read itself. */
export interface Briefing {
  /** For how long a supervisor may be silent before it counts as frozen. */
  silenceMs: number;
}

/**
 * The supervisor's side, just before a start is recorded: its watchdog, or none, takes the place of any earlier one.
 * Resolves to what `run.started` says of that.
 */
export async function takeWatchdog(
  { store }: ServiceContext,
  request: StartRequest,
  { writer, settings, flags }: { writer: RunWriter; settings: Settings; flags: Flags },
): Promise<EventOf<"run.started">["keepAlive"]> {
  const { id } = writer;
  const { watchdog, inPool } = request;
  const lead = () => settings.agents.get(leadName(flags.agent)) ?? definitionOf(settings, "general");
  const bounds = () => ({ maxDelayMs: lead().retry.maxDelay, timeoutMs: settings.runTimeout });
  if (inPool) return { ...bounds(), ...inPool, inPool: true };
  await store.setWatchdog(id, watchdog?.pid);
  // A person's resume overrules their earlier stop.
  if (request.kind === "resume" && !request.replaces) await store.dropStop(id);
  const remedy = `For that: brood suspend ${id} && brood resume ${id}`;
  if (!watchdog) {
    if (flags.keepAlive) settings.warnings.push(`The run is not kept alive while this program holds it. ${remedy}`);
    return undefined;
  }

  const message = `${describeLostWatchdog("died")} ${remedy}`;
  if (!process.connected) settings.warnings.push(message);
  process.once("disconnect", () => {
    if (writer.isEmpty || writer.state.started.pid !== process.pid) settings.warnings.push(message);
    else if (!writer.state.ended) writer.record({ type: "warning", message });
  });
  // Those who follow a finished run need not wait until its spans are sent and its processes have exited.
  writer.on("written", () => {
    const { state } = writer;
    if (state.ended && !nextResumeOf(state)) store.setWatchdog(id, undefined).catch(() => {});
  });

  const briefing: Briefing = { silenceMs: Math.max(MIN_SILENCE_MS, HEARTBEATS * lead().timeouts.heartbeat) };
  await tellParent({ briefing });
  return { ...bounds(), isAutomatic: watchdog.isAutomatic };
}
