import { listen } from "../../library/scripted-model/server.ts";

/** Keeps the name and the parent of each span that arrives by OTLP, by its id. */
export async function startReceiver() {
  const spans = new Map();
  const server = await listen(async ({ body, response }) => {
    for (const span of body.resourceSpans.flatMap(({ scopeSpans }) => scopeSpans).flatMap(({ spans }) => spans)) {
      spans.set(span.spanId, { name: span.name, parent: span.parentSpanId });
    }
    response.end("{}");
  });
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: server.url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" };
  return { ...server, env, spans };
}
