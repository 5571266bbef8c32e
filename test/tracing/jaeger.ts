import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished } from "vitest";
import { freePort } from "../support/ports.ts";

/** Jaeger listens on every interface unless each of these says otherwise. */
const LISTENERS = [
  "query.http-server.host-port",
  "collector.zipkin.host-port",
  "query.grpc-server.host-port",
  "admin.http.host-port",
  "collector.grpc-server.host-port",
  "collector.http-server.host-port",
  "http-server.host-port",
  "processor.jaeger-binary.server-host-port",
  "processor.jaeger-compact.server-host-port",
  "processor.zipkin-compact.server-host-port",
];

/** conda-forge's Jaeger is older than Jaeger's support of OTLP, so spans reach it in Zipkin's format. */
export async function startJaeger() {
  const addresses = (await Promise.all(LISTENERS.map(freePort))).map((port) => `127.0.0.1:${port}`);
  const flags = LISTENERS.map((flag, index) => `--${flag}=${addresses[index]}`);
  const jaeger = spawn("jaeger-all-in-one", flags, {
    stdio: "ignore",
    env: { PATH: process.env.PATH, JAEGER_DISABLED: "true" },
  });
  const exited = once(jaeger, "exit");
  onTestFinished(async () => {
    jaeger.kill("SIGKILL");
    await exited;
  });
  const url = `http://${addresses[0]}`;
  await expect.poll(async () => (await fetch(`${url}/api/services`)).ok).toBe(true);
  return {
    url,
    env: { OTEL_TRACES_EXPORTER: "zipkin", OTEL_EXPORTER_ZIPKIN_ENDPOINT: `http://${addresses[1]}/api/v2/spans` },
    /** The ids of the traces that Jaeger's own search finds. */
    async search(tags) {
      const query = new URLSearchParams({ service: "brood", tags: JSON.stringify(tags), start: "1" });
      const { data } = await (await fetch(`${url}/api/traces?${query}`)).json();
      return (data ?? []).map(({ traceID }) => traceID.padStart(32, "0"));
    },
    async spansOf(traceId) {
      const { data } = await (await fetch(`${url}/api/traces/${traceId}`)).json();
      return (data?.[0].spans ?? []).map((span) => ({
        traceId: span.traceID.padStart(32, "0"),
        spanId: span.spanID,
        parentSpanId: span.references[0]?.spanID,
        name: span.operationName,
        tags: Object.fromEntries(span.tags.map(({ key, value }) => [key, value])),
        logs: span.logs.flatMap(({ fields }) => fields.map(({ value }) => value)),
      }));
    },
  };
}
