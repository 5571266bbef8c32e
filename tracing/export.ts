import { exportSettings } from "../protocol/export-settings.ts";
import type { EventSource } from "../state/event-source.ts";
import { messageOf, UsageError } from "../system/errors.ts";

/** A run's exit may be delayed by five seconds, and ending the SDK's thread takes a little of them. */
const GRACE_MS = 4500;

/**
 * Exports the spans and metrics of the events after number `after`: up to `upTo`, or else to the end of the start that
 * begins there. It gives up `graceMs` after that.
 * It never rejects: what went wrong is the warning that it resolves to.
 */
export async function exportLive(
  view: EventSource,
  range: { after: number; upTo?: number },
  env: NodeJS.ProcessEnv,
  graceMs = GRACE_MS,
): Promise<string | undefined> {
  const settings = exportSettings(env);
  if (!settings.traces && !settings.metrics) return undefined;
  const send = async () => (await import("./send-live.ts")).sendLive(view, range, settings, graceMs);
  const error = settings.error ?? (await send().catch(messageOf));
  if (!error) return undefined;
  const warning = `The export to OpenTelemetry is incomplete: ${error.replace(/\.$/, "")}.`;
  return settings.traces ? `${warning} \`brood trace ${view.id}\` sends the trace again.` : warning;
}

/** Exports every span of a stored run, or rejects. Of a live run, it exports those that have ended. */
export async function exportStored(
  view: EventSource,
  env: NodeJS.ProcessEnv,
): Promise<{ spans: number; traceId: string }> {
  // Whoever asks for one run by name wants it whatever a sampler thinks. Metrics describe the present only.
  const settings = exportSettings({ ...env, OTEL_TRACES_SAMPLER: "always_on", OTEL_METRICS_EXPORTER: "none" });
  if (!settings.traces) throw new UsageError(settings.whyNoTraces);
  if (settings.error) throw new UsageError(settings.error);
  const { sendStored } = await import("./send-stored.ts");
  return sendStored(view, settings);
}
