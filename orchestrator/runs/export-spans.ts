import type { EventOf } from "../../protocol/events.ts";
import { spanIn } from "../../protocol/telemetry/context.ts";
import { loadExportSettings } from "../../protocol/telemetry/load.ts";
import type { EventSource } from "../../state/event-source.ts";
import { messageOf } from "../../system/errors.ts";
import type { LiveExport } from "../../tracing/send-live.ts";
import type { RunWriter } from "../store/run-writer.ts";
import { type ServiceContext, withJournal } from "./context.ts";

type Started = EventOf<"run.started">;

/** What the `OTEL_*` variables add to a start: its warnings, and the fields of its `run.started`. */
export async function planExport({ env }: ServiceContext, { traceId, outer }: Pick<Started, "traceId" | "outer">) {
  const settings = await loadExportSettings(env);
  if (!settings) return { warnings: [], started: {} };
  const { isSampled } = await import("../../protocol/telemetry/sampler.ts");
  const { sampler, propagators, traces, metrics } = settings;
  const errors = [...(traces?.destinations ?? []), ...(metrics?.destinations ?? [])].flatMap((to) =>
    typeof to === "object" && "error" in to ? [`${to.error}.`] : [],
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
  return exportSpans(context, journal, { after, tell });
}

/** For whoever has ended spans without a supervisor. */
export async function exportEnded(context: ServiceContext, id: string, range: { after: number; upTo: number }) {
  const warning = await withJournal(context, id, (journal) => exportSpans(context, journal, range));
  if (warning) context.warn(warning);
}

/** For a run whose supervisor may have died before its last spans were sent. It never rejects. */
export async function sendUnsentSpans(context: ServiceContext, id: string): Promise<void> {
  if (!(await loadExportSettings(context.env))?.traces) return;
  try {
    const last = await withJournal(context, id, (journal) => [...journal.readRunEvents()].findLast(isStartOrEnd));
    // A start that is still open is its supervisor's to export, or the next one's.
    if (last?.type === "run.ended") await exportEnded(context, id, { after: last.seq, upTo: last.seq });
  } catch (error) {
    context.warn(`The last spans of run ${id} may not have been sent: ${messageOf(error)}`);
  }
}

const isStartOrEnd = ({ type }: { type: string }) => type === "run.started" || type === "run.ended";

/** Every span that has ended, whatever the collector has had. It rejects if one does not arrive. */
export async function exportWhole({ store, env, warn }: ServiceContext, view: EventSource) {
  const { exportStored } = await import("../../tracing/send-stored.ts");
  return exportStored(view, env, { folder: (await store.pathsOf(view.id)).bookmarks, warn });
}

async function exportSpans({ store, env }: ServiceContext, view: EventSource, range: Omit<LiveExport, "folder">) {
  try {
    const settings = await loadExportSettings(env);
    if (!settings?.traces && !settings?.metrics) return undefined;
    const { sendLive } = await import("../../tracing/send-live.ts");
    return await sendLive(view, settings, { ...range, folder: (await store.pathsOf(view.id)).bookmarks });
  } catch (error) {
    return `The export to OpenTelemetry failed: ${messageOf(error)}. \`brood trace ${view.id}\` sends the trace again.`;
  }
}
