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

/** `seen` are the spans that commands and servers found themselves in, and `requests` is the model's own count. */
export function missingSpans(arrived, { events, seen, requests }) {
  const lacking = (ids, what) => [...new Set(ids)].flatMap((id) => (arrived.has(id) ? [] : `${id}, ${what}`));
  const chats = [...arrived.values()].filter(({ name }) => name.startsWith("chat")).length;
  return [
    ...lacking(
      events.flatMap(({ type, span }) => (type.endsWith(".started") && span) || []),
      "which the run printed",
    ),
    ...lacking(seen, "in which a step ran"),
    ...lacking(
      arrived.values().flatMap(({ parent }) => (parent ? [parent] : [])),
      "the parent of another",
    ),
    ...Array.from({ length: Math.max(0, requests - chats) }, (_, index) => `of model request ${chats + index + 1}`),
  ];
}
