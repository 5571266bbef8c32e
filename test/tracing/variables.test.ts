import { TraceIdRatioBasedSampler } from "@opentelemetry/sdk-trace";
import { expect, test } from "vitest";
import { loadPropagation, traceIdFor } from "../../orchestrator/engine/trace-ids.ts";
import { carrierFor, spanIn } from "../../protocol/telemetry/context.ts";
import { isSampled } from "../../protocol/telemetry/sampler.ts";
import { exportSettings } from "../../protocol/telemetry/settings.ts";

await loadPropagation({ propagators: [] });

/** The names leave out `OTEL_`, and `EXPORTER_OTLP_` is `OTLP_`. Nothing is sent. */
const read = (variables) => {
  const whole = (name) => `OTEL_${name.replace(/^OTLP_/, "EXPORTER_OTLP_")}`;
  return exportSettings(Object.fromEntries(Object.entries(variables).map(([name, value]) => [whole(name), value])));
};
const ENDPOINT = { OTLP_ENDPOINT: "http://one.test:4318" };
const BOTH = { ...ENDPOINT, METRICS_EXPORTER: "otlp,prometheus" };
const collectorOf = (variables) => read(variables).traces.destinations[0];

test.each([
  [{}, false, false],
  [{ OTLP_ENDPOINT: " ", TRACES_EXPORTER: "", SERVICE_NAME: "x" }, false, false],
  [ENDPOINT, true, false],
  [{ OTLP_TRACES_ENDPOINT: "x" }, true, false],
  [{ EXPORTER_ZIPKIN_ENDPOINT: "x" }, true, false],
  [{ TRACES_EXPORTER: "console" }, true, false],
  [{ TRACES_EXPORTER: "jaeger", METRICS_EXPORTER: "logging" }, false, false],
  [{ OTLP_METRICS_ENDPOINT: "x" }, false, true],
  [BOTH, true, true],
  [{ ...ENDPOINT, TRACES_EXPORTER: "otlp,None", METRICS_EXPORTER: "none" }, false, false],
  [{ ...BOTH, SDK_DISABLED: "TRUE" }, false, false],
  [{ ...ENDPOINT, SDK_DISABLED: "false" }, true, false],
])("with %j, traces are %s and metrics are %s", (variables, traces, metrics) => {
  const settings = read(variables);
  expect([Boolean(settings.traces), Boolean(settings.metrics)]).toEqual([traces, metrics]);
});

const NUMBERS = ["10s", "-1", "1.5", "1e3", "0x10", "NaN"];
const WRONG = {
  SDK_DISABLED: ["0", "1", "yes"],
  TRACES_EXPORTER: ["jaeger", "otlp,jaeger"],
  TRACES_SAMPLER: ["jaeger_remote", "xray", "0.5"],
  PROPAGATORS: ["xray", "jaeger,ottrace"],
  RESOURCE_ATTRIBUTES: ["team", "a=b,=c", "a=%zz"],
  CONFIG_FILE: ["otel.yaml"],
  INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: ["1"],
  OTLP_PROTOCOL: ["http"],
  OTLP_TRACES_PROTOCOL: ["json"],
  OTLP_COMPRESSION: ["zstd"],
  OTLP_HEADERS: ["Bearer hush", "a b=hush", "a=hush%0A", "a=hush%", "Content-Length=3"],
  OTLP_TIMEOUT: NUMBERS,
  OTLP_METRICS_TIMEOUT: NUMBERS,
  OTLP_METRICS_TEMPORALITY_PREFERENCE: ["total"],
  BSP_SCHEDULE_DELAY: NUMBERS,
  BSP_EXPORT_TIMEOUT: NUMBERS,
  BSP_MAX_QUEUE_SIZE: [...NUMBERS, "0"],
  BSP_MAX_EXPORT_BATCH_SIZE: [...NUMBERS, "0"],
  ATTRIBUTE_COUNT_LIMIT: NUMBERS,
  SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT: NUMBERS,
  SPAN_EVENT_COUNT_LIMIT: NUMBERS,
  METRIC_EXPORT_INTERVAL: [...NUMBERS, "0"],
  EXPORTER_PROMETHEUS_PORT: [...NUMBERS, "70000"],
};

test.each(Object.entries(WRONG))(
  "a wrong %s is named and changes nothing, and an empty one is unset",
  (name, values) => {
    const usual = read(BOTH);
    expect(read({ ...BOTH, [name]: " " })).toEqual(usual);
    for (const value of values) {
      const settings = read({ ...BOTH, [name]: value });
      expect(settings, value).toEqual({ ...usual, warnings: [expect.stringMatching(`^OTEL_\\w*${name} `)] });
      expect(settings.warnings[0]).not.toContain("hush");
    }
  },
);

test("a signal's own variable wins, unless it is wrong", () => {
  const settings = read({
    ...BOTH,
    ...{ OTLP_PROTOCOL: "HTTP/JSON", OTLP_COMPRESSION: "GZIP", OTLP_TIMEOUT: "0", OTLP_HEADERS: "A=1, b = x%2Cy== ," },
    ...{ OTLP_TRACES_PROTOCOL: "json", OTLP_TRACES_COMPRESSION: "none", OTLP_TRACES_TIMEOUT: "5" },
    OTLP_TRACES_HEADERS: "a=2",
  });
  expect([settings.traces.destinations[0], settings.metrics.destinations[0]]).toMatchObject([
    { protocol: "http/json", gzip: false, timeoutMs: 5, headers: { a: "2", b: "x,y==" } },
    { protocol: "http/json", gzip: true, timeoutMs: 2 ** 31 - 1, headers: { a: "1", b: "x,y==" } },
  ]);
});

test("one vendor's key does not go to another that has headers of its own", () => {
  const own = { OTLP_TRACES_ENDPOINT: "https://two.test/in", OTLP_TRACES_HEADERS: "two=2" };
  expect(collectorOf({ ...ENDPOINT, OTLP_HEADERS: "one=1", ...own }).headers).toEqual({ two: "2" });
});

const GRPC = { OTLP_PROTOCOL: "grpc" };

test.each([
  [{ OTLP_ENDPOINT: "http://a.test:1/base/" }, "http://a.test:1/base/v1/traces"],
  [{ OTLP_ENDPOINT: " HTTPS://a.test/base?team=1 " }, "https://a.test/base/v1/traces?team=1"],
  [{ ...ENDPOINT, OTLP_TRACES_ENDPOINT: "http://a.test:1" }, "http://a.test:1/"],
  [{ ...GRPC, OTLP_ENDPOINT: "a.test:4317" }, "https://a.test:4317/"],
  [{ ...GRPC, OTLP_ENDPOINT: "a.test:4317", OTLP_INSECURE: "True" }, "http://a.test:4317/"],
  [{ ...GRPC, OTLP_ENDPOINT: "https://a.test", OTLP_INSECURE: "true" }, "https://a.test/"],
  [{ ...GRPC, OTLP_ENDPOINT: "unix:///run/otel.sock" }, "unix:///run/otel.sock"],
])("with %j, spans go to %s", (variables, address) => {
  expect(collectorOf(variables).url.href).toBe(address);
});

test.each(["localhost:4318", "http://", "http:///a", "http://a.test:99999", "ftp://a.test", "http://u:hush@a b"])(
  "the address %s has no other to fall back on",
  (address) => {
    const { error } = collectorOf({ ...ENDPOINT, OTLP_TRACES_ENDPOINT: address });
    expect(error).toMatch(/^OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must/);
    expect(error).not.toContain("hush");
  },
);

test("a resource's attributes are decoded, and the service's own variable wins", () => {
  const RESOURCE_ATTRIBUTES = "team=a%20b%2Cc, service.name=x,";
  expect(read({ RESOURCE_ATTRIBUTES }).resource).toEqual({ team: "a b,c", "service.name": "x" });
  expect(read({ RESOURCE_ATTRIBUTES, SERVICE_NAME: "y" }).resource["service.name"]).toBe("y");
});

const parent = (flags) => ({ traceparent: `00-${"ab".repeat(16)}-${"cd".repeat(8)}-${flags}`, baggage: "a=b" });

test.each([
  ["", "", [true, true, false]],
  ["always_on", "0", [true, true, true]],
  ["ALWAYS_OFF", "", [false, false, false]],
  ["parentbased_always_off", "", [false, true, false]],
  ["traceidratio", "", [true, true, true]],
  ["traceidratio", "0", [false, false, false]],
  ["traceidratio", "-1", [true, true, true]],
  ["parentbased_traceidratio", "half", [true, true, false]],
  ["parentbased_traceidratio", "0.0", [false, true, false]],
])(
  "the sampler '%s' with '%s' tells a command %j: alone, and under each kind of parent",
  (name, argument, verdicts) => {
    const { sampler } = read({ TRACES_SAMPLER: name, TRACES_SAMPLER_ARG: argument });
    const told = [undefined, parent("01"), parent("00")].map((outer) => {
      const traceId = traceIdFor(outer);
      const sampled = isSampled(sampler, traceId, spanIn(outer));
      return carrierFor({ traceId, outer, sampled }, "ef".repeat(8)).traceparent.endsWith("-01");
    });
    expect(told).toEqual(verdicts);
  },
);

test("a ratio keeps the traces that OpenTelemetry's own sampler keeps", () => {
  const ids = Array.from({ length: 500 }, () => traceIdFor());
  const { sampler } = read({ TRACES_SAMPLER: "traceidratio", TRACES_SAMPLER_ARG: ".3" });
  const theirs = new TraceIdRatioBasedSampler(0.3);
  expect(ids.filter((id) => isSampled(sampler, id))).toEqual(ids.filter((id) => theirs.shouldSample({}, id).decision));
});

test.each([
  ["", ["traceparent", "baggage"]],
  ["xray", ["traceparent", "baggage"]],
  ["TraceContext", ["traceparent"]],
  ["b3", ["traceparent"]],
  ["baggage", ["baggage"]],
  ["none", []],
])("with the propagators '%s', a command gets %j", (PROPAGATORS, keys) => {
  const start = { traceId: "ab".repeat(16), outer: parent("01"), propagators: read({ PROPAGATORS }).propagators };
  expect(Object.keys(carrierFor(start, "ef".repeat(8)))).toEqual(keys);
});
