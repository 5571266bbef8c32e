import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import { expect, onTestFinished } from "vitest";

/**
 * Receives OTLP as JSON on loopback. `answer(requestNumber, request)` may give `"hang"`, `"reset"`, or `{ status,
 * headers, body }`, in which case nothing is kept. Give `env` to whatever exports.
 */
export async function startCollector(answer = (_number, _request) => undefined) {
  const [spans, metrics, requests] = [[], new Map(), []];
  const server = createServer(async (request, response) => {
    const bytes = await buffer(request).catch(() => undefined);
    if (!bytes) return;
    const body = String(request.headers["content-encoding"] === "gzip" ? gunzipSync(bytes) : bytes);
    const seen = { path: request.url, headers: request.headers, body, bytes: bytes.length, at: performance.now() };
    const refusal = answer(requests.push(seen), seen);
    if (refusal === "hang") return;
    if (refusal === "reset") return request.socket.destroy();
    if (refusal) {
      const { status = 200, headers, body = {} } = refusal;
      const isRaw = typeof body === "string" || Buffer.isBuffer(body);
      return response.writeHead(status, headers).end(isRaw ? body : JSON.stringify(body));
    }
    const { resourceSpans = [], resourceMetrics = [] } = JSON.parse(body);
    for (const { resource, scopeSpans } of resourceSpans) {
      for (const span of scopeSpans.flatMap((scope) => scope.spans)) spans.push(plainSpan(span, resource));
    }
    for (const { scopeMetrics } of resourceMetrics) {
      for (const metric of scopeMetrics.flatMap((scope) => scope.metrics)) {
        metrics.set(
          metric.name,
          (metric.sum ?? metric.histogram ?? metric.exponentialHistogram).dataPoints.map(withPlainAttributes),
        );
      }
    }
    response.end("{}");
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => {
    server.close().closeAllConnections();
  });
  const url = `http://127.0.0.1:${server.address().port}`;
  return {
    url,
    env: { OTEL_EXPORTER_OTLP_ENDPOINT: url, OTEL_EXPORTER_OTLP_PROTOCOL: "http/json" },
    spans,
    /** The latest data points, by the metric's name. */
    metrics,
    requests,
    named: (start) => spans.filter(({ name }) => name.startsWith(start)),
  };
}

/** Each span of these events has arrived once, in the run's trace and under its parent. */
export function expectTraceOf(events, spans) {
  const { traceId } = events[0];
  const lines = events
    .filter(({ type, span }) => span && type.endsWith(".started"))
    .map(({ span, parentSpan }) => `${traceId} ${span} under ${parentSpan ?? "the top"}`);
  const arrived = spans.map(({ traceId, spanId, parentSpanId, name }) => {
    return `${traceId} ${spanId} under ${name.startsWith("invoke_workflow") ? "the top" : parentSpanId}`;
  });
  expect(arrived.sort()).toEqual(lines.sort());
}

function plainSpan(span, resource) {
  const time = (nanoseconds) => new Date(Number(BigInt(nanoseconds) / 1_000_000n)).toISOString();
  return {
    ...withPlainAttributes(span),
    resource: withPlainAttributes(resource).attributes,
    start: time(span.startTimeUnixNano),
    end: time(span.endTimeUnixNano),
    events: (span.events ?? []).map((event) => ({ ...withPlainAttributes(event), time: time(event.timeUnixNano) })),
    error: span.status?.code === 2 ? span.status.message : undefined,
  };
}

function withPlainAttributes({ attributes = [], ...rest }) {
  const plain = (value) => value.arrayValue?.values.map(plain) ?? Object.values(value)[0];
  return { ...rest, attributes: Object.fromEntries(attributes.map(({ key, value }) => [key, plain(value)])) };
}
