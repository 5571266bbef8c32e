import type { Event, EventOf } from "../../protocol/events.ts";
import { loadExportSettings } from "../../protocol/telemetry/load.ts";
import type { EventSource } from "../../state/event-source.ts";
import { messageOf } from "../../system/errors.ts";
import type { LiveExport } from "../../tracing/send-live.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { poolOf, type ServiceContext, withJournal } from "./context.ts";

type Started = EventOf<"run.started">;

/** A watchdog holds nobody up, so it can wait for a collector that is busy or down at a run's end. */
const WATCHDOG_GRACE_MS = 5 * 60_000;
const POLL_MS = 500;
const NO_CONSOLE =
  "The console exporter prints nothing in a run that is detached or kept alive. Name a collector, or print the spans afterwards with brood trace.";

/** What the `OTEL_*` variables add to a start: its warnings, and the fields of its `run.started`. */
export async function planExport(context: ServiceContext, { traceId, outer }: Pick<Started, "traceId" | "outer">) {
  const { env, isDetached } = context;
  const settings = await loadExportSettings(env);
  if (!settings) return { warnings: [], started: {} };
  const { isSampled } = await import("../../protocol/telemetry/sampler.ts");
  const { spanIn } = await import("../../protocol/telemetry/context.ts");
  const { sampler, propagators, traces, metrics } = settings;
  const errors = [...(traces?.destinations ?? []), ...(metrics?.destinations ?? [])].flatMap((to) =>
    to === "console" ? (isDetached ? [NO_CONSOLE] : []) : "error" in to ? [`${to.error}.`] : [],
  );
  return {
    warnings: [...settings.warnings, ...new Set(errors)],
    started: { sampled: isSampled(sampler, traceId, spanIn(outer)), propagators },
  };
}

/** Exports the start that follows event `after`, and what earlier ones left unsent. Resolves to a warning, if any. */
export function exportStart(context: ServiceContext, writer: RunWriter, journal: EventSource, after: number) {
  const tell = (message: string) => {
    // Once the start has ended, the warning that this resolves to says it.
    if (journal.isSupervised() && !writer.state.ended) writer.warnOnce({ message });
  };
  return exportSpans(context, journal, { after, tell, isFollowed: Boolean(writer.state.started.keepAlive) });
}

/** For whoever has ended spans without a supervisor. */
export async function exportEnded(context: ServiceContext, id: string, range: { after: number; upTo: number }) {
  const warning = await withJournal(context, id, (journal) => exportSpans(context, journal, range));
  if (warning) context.warn(warning);
}

/**
 * A watchdog's last work: what its supervisors could not send. It leaves that to a later start, if one comes. Resolves to
 * a warning, if any, and never rejects.
 */
export async function sendUnsentSpans(
  context: ServiceContext,
  id: string,
  stop: AbortSignal,
  graceMs = WATCHDOG_GRACE_MS,
) {
  if (!(await loadExportSettings(context.env))?.traces) return undefined;
  const overtaken = new AbortController();
  let timer: NodeJS.Timeout | undefined;
  try {
    return await withJournal(context, id, async (journal) => {
      const last = [...journal.readRunEvents()].findLast(isStartOrEnd);
      // A start that is still open is its supervisor's to export, or the next one's.
      if (last?.type !== "run.ended") return undefined;
      const { seq } = last;
      const hasResumed = () => Iterator.from(journal.read({ after: seq })).some(isResume);
      timer = setInterval(() => hasResumed() && overtaken.abort(), POLL_MS);
      const limits = stop.aborted ? {} : { graceMs, signal: AbortSignal.any([stop, overtaken.signal]) };
      const warning = await exportSpans(context, journal, { after: seq, upTo: seq, ...limits });
      return overtaken.signal.aborted ? undefined : warning;
    });
  } catch (error) {
    return `The last spans of run ${id} may not have been sent: ${messageOf(error)}`;
  } finally {
    clearInterval(timer);
  }
}

const isResume = (event: Event) => event.type === "run.started" && !event.offline;
const isStartOrEnd = ({ type }: { type: string }) => type === "run.started" || type === "run.ended";

/** Every span that has ended, whatever the collector has had. It rejects if one does not arrive. */
export async function exportWhole(context: ServiceContext, view: EventSource) {
  const pool = await poolOf(context, view.id);
  if (!pool) return exportStoredRun(context, view);
  const { withSideFiles } = await import("./pool/with-side-files.ts");
  const sent = await withSideFiles(context, pool, view.id, (here) => exportStoredRun(here, view));
  await (await import("./pool/batch-setbacks.ts")).forgetUnsentSpans(pool, view.id);
  return sent;
}

async function exportStoredRun(context: ServiceContext, view: EventSource) {
  const { store, env, warn } = context;
  const { exportStored } = await import("../../tracing/send-stored.ts");
  const { noteSetback } = await import("./setbacks.ts");
  const sent = await exportStored(view, env, { folder: (await store.pathsOf(view.id)).bookmarks, warn });
  for (const name of ["unsent-spans", "rejected-spans"] as const) await noteSetback(context, view.id, name);
  return sent;
}

async function exportSpans(context: ServiceContext, view: EventSource, range: Omit<LiveExport, "folder">) {
  try {
    const settings = await loadExportSettings(context.env);
    if (!settings?.traces && !settings?.metrics) return undefined;
    const { sendLive } = await import("../../tracing/send-live.ts");
    const { noteSetback } = await import("./setbacks.ts");
    return await sendLive(view, settings, {
      ...range,
      folder: (await context.store.pathsOf(view.id)).bookmarks,
      async onEnd({ unsent, rejected }) {
        await noteSetback(context, view.id, "unsent-spans", unsent);
        if (rejected) await noteSetback(context, view.id, "rejected-spans", rejected);
      },
    });
  } catch (error) {
    return `The export to OpenTelemetry failed: ${messageOf(error)}. \`brood trace ${view.id}\` sends the trace again.`;
  }
}
