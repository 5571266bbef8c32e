import { type Destination, exportSettings } from "../../protocol/telemetry/settings.ts";
import type { Collector } from "../../system/collectors/collector.ts";
import { openChannel } from "../../system/collectors/retry.ts";
import { type Check, ok, problem, shownAddress, warn } from "./check.ts";

const LIMIT_MS = 5000;
const EMPTY_EXPORTS = { "http/protobuf": "", grpc: "", "http/json": "{}", zipkin: "[]" };

export async function checkCollectors(env: NodeJS.ProcessEnv): Promise<Check[]> {
  const { traces, metrics, warnings } = exportSettings(env);
  return Promise.all([
    ...(traces?.destinations.map((to) => check("Traces", to)) ?? [
      ok("Traces", "not exported; OTEL_EXPORTER_OTLP_ENDPOINT turns that on"),
    ]),
    ...(metrics?.destinations.map((to) => check("Metrics", to)) ?? []),
    ...(metrics?.prometheus ? [ok("Metrics", "prometheus")] : []),
    ...warnings.map((text) => warn("Traces", text)),
  ]);
}

async function check(subject: string, to: Destination): Promise<Check> {
  if (to === "console") return ok(subject, to);
  if ("error" in to) return problem(subject, `${to.error}.`);
  const answer = await sendNothing(to);
  const collector = `collector at ${to.url.protocol === "unix:" ? to.url.href : shownAddress(to.url)}`;
  // Some collectors call an export of nothing a bad request, which still shows that they are there.
  if (answer.kind === "taken" || (answer.kind === "refused" && /answered (400|INVALID_ARGUMENT)/.test(answer.reason)))
    return ok(subject, `the ${collector} answers`);
  if (answer.kind === "unreached")
    return problem(subject, `The ${collector} takes no export: ${answer.reason}. Start it, or check ${to.variable}.`);
  const status = /answered (\w+)/.exec(answer.reason)?.[1];
  const culprit = /^(401|403|UNAUTHENTICATED|PERMISSION_DENIED)$/.test(status ?? "")
    ? "OTEL_EXPORTER_OTLP_HEADERS"
    : to.variable;
  return problem(subject, `The ${collector} refuses an export (${status ?? answer.reason}). Check ${culprit}.`);
}

/** By the same way as a run's export, with its headers, certificates and proxy. */
async function sendNothing(collector: Collector) {
  const channel = await openChannel(collector);
  return channel
    .send(Buffer.from(EMPTY_EXPORTS[collector.protocol]), AbortSignal.timeout(LIMIT_MS))
    .finally(channel.close);
}
