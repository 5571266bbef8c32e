import type { Collector } from "../../system/collectors/collector.ts";
import type { SpanLimits } from "../../system/collectors/limits.ts";
import { otlpCollector, type WrongAddress, zipkinCollector } from "./collectors.ts";
import { type Sampler, samplerIn } from "./sampler.ts";
import { Variables } from "./variables.ts";

/** What the `OTEL_*` variables ask for. No other code reads one. */
export interface ExportSettings {
  traces?: TraceSettings;
  whyNoTraces: string;
  metrics?: MetricSettings;
  resource: Record<string, string>;
  sampler: Sampler;
  propagators?: (typeof PROPAGATORS)[number][];
  /** One for each value that is ignored. */
  warnings: string[];
}

export type Destination = Collector | WrongAddress | "console";
export type TraceSettings = ReturnType<typeof traceSettings>;
export type MetricSettings = ReturnType<typeof metricSettings>;

const PROPAGATORS = ["tracecontext", "baggage", "b3", "b3multi", "none"] as const;
const WITH_CONTENT = ["true", "span_only", "span_and_event"];
const EXPORT_TIMEOUT_MS = 30_000;
const COUNT_LIMIT = 128;

export function exportSettings(env: NodeJS.ProcessEnv): ExportSettings {
  const variables = new Variables(env);
  const isSet = (...names: string[]) => names.some((name) => variables.text(name));
  const hasOtlp = isSet("EXPORTER_OTLP_TRACES_ENDPOINT", "EXPORTER_OTLP_ENDPOINT");
  const forTraces =
    variables.list("TRACES_EXPORTER", ["otlp", "zipkin", "console", "none"]) ??
    (hasOtlp ? ["otlp"] : isSet("EXPORTER_ZIPKIN_ENDPOINT") ? ["zipkin"] : []);
  const forMetrics =
    variables.list("METRICS_EXPORTER", ["otlp", "prometheus", "console", "none"]) ??
    (isSet("EXPORTER_OTLP_METRICS_ENDPOINT") ? ["otlp"] : []);
  const ofExporters = [...variables.warnings];
  const isDisabled = variables.isTrue("SDK_DISABLED");
  const isOn = (exporters: string[]) => !isDisabled && exporters.length > 0 && !exporters.includes("none");
  if (isSet("CONFIG_FILE")) variables.warn("CONFIG_FILE", "is ignored: Brood reads only the other OTEL_* variables");
  const settings = {
    traces: isOn(forTraces) ? traceSettings(variables, forTraces) : undefined,
    whyNoTraces: whyNoTraces(isDisabled, forTraces),
    metrics: isOn(forMetrics) ? metricSettings(variables, forMetrics) : undefined,
    resource: resourceIn(variables),
    sampler: samplerIn(variables),
    propagators: variables.list("PROPAGATORS", PROPAGATORS),
  };
  // With nothing to export, the variables may well be meant for another program.
  const warnings = settings.traces || settings.metrics ? [...variables.warnings] : isDisabled ? [] : ofExporters;
  return { ...settings, warnings };
}

function traceSettings(variables: Variables, exporters: string[]) {
  const content = variables.choice("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", [
    ...WITH_CONTENT,
    ...["false", "no_content", "event_only"],
  ]);
  const queueSize = variables.integer("BSP_MAX_QUEUE_SIZE", 1);
  const batchSize = variables.integer("BSP_MAX_EXPORT_BATCH_SIZE", 1) ?? 512;
  return {
    destinations: exporters.map((name): Destination => {
      if (name === "console") return name;
      return name === "zipkin" ? zipkinCollector(variables) : otlpCollector(variables, "TRACES");
    }),
    /** Whether tasks, replies, arguments, results and failure messages go out too. */
    content: WITH_CONTENT.includes(content ?? ""),
    /** Only an extension's spans wait in memory. */
    queueSize,
    batchSize: Math.min(batchSize, queueSize ?? batchSize),
    /** How long an ended span may wait for company. Shorter than the usual five seconds, for whoever watches a run. */
    delayMs: variables.milliseconds("BSP_SCHEDULE_DELAY") ?? 250,
    /** How long a batch is tried, where no run's end sets the limit. */
    retryMs: variables.timeout("BSP_EXPORT_TIMEOUT") ?? EXPORT_TIMEOUT_MS,
    limits: limitsIn(variables),
  };
}

function limitsIn(variables: Variables): SpanLimits {
  const attributes = (of: string) =>
    variables.integer([`${of}_ATTRIBUTE_COUNT_LIMIT`, "ATTRIBUTE_COUNT_LIMIT"]) ?? COUNT_LIMIT;
  const length = variables.integer(["SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT", "ATTRIBUTE_VALUE_LENGTH_LIMIT"]);
  return {
    attributeValueLengthLimit: length ?? Number.POSITIVE_INFINITY,
    attributeCountLimit: attributes("SPAN"),
    attributePerEventCountLimit: attributes("EVENT"),
    attributePerLinkCountLimit: attributes("LINK"),
    eventCountLimit: variables.integer("SPAN_EVENT_COUNT_LIMIT") ?? Number.POSITIVE_INFINITY, // Every recovery is kept.
    linkCountLimit: variables.integer("SPAN_LINK_COUNT_LIMIT") ?? COUNT_LIMIT,
  };
}

function metricSettings(variables: Variables, exporters: string[]) {
  const ofOtlp = <const Choice extends string>(name: string, choices: Choice[]) =>
    variables.choice(`EXPORTER_OTLP_METRICS_${name}`, choices);
  const temporality = ofOtlp("TEMPORALITY_PREFERENCE", ["cumulative", "delta", "lowmemory"]) ?? "cumulative";
  const histograms = ofOtlp("DEFAULT_HISTOGRAM_AGGREGATION", [
    "explicit_bucket_histogram",
    "base2_exponential_bucket_histogram",
  ]);
  return {
    destinations: exporters
      .filter((name) => name !== "prometheus")
      .map((name): Destination => (name === "console" ? name : otlpCollector(variables, "METRICS"))),
    prometheus: exporters.includes("prometheus") && {
      host: variables.text("EXPORTER_PROMETHEUS_HOST") ?? "127.0.0.1",
      port: variables.integer("EXPORTER_PROMETHEUS_PORT", 1, 65_535) ?? 9464,
    },
    intervalMs: variables.milliseconds("METRIC_EXPORT_INTERVAL", 1) ?? 60_000,
    retryMs: variables.timeout("METRIC_EXPORT_TIMEOUT") ?? EXPORT_TIMEOUT_MS,
    /** For Brood's instruments, `lowmemory` means the same as `delta`. */
    isDelta: temporality !== "cumulative",
    isExponential: histograms === "base2_exponential_bucket_histogram",
  };
}

/** Nothing is detected: the process's own attributes would hold the command line, and so the task. */
function resourceIn(variables: Variables): Record<string, string> {
  const pairs = variables.pairs("RESOURCE_ATTRIBUTES");
  const isValid = pairs.every((pair) => pair !== undefined);
  if (!isValid) variables.warn("RESOURCE_ATTRIBUTES", "is ignored: it takes key=value,key=value, percent-encoded");
  const given = Object.fromEntries(isValid ? pairs : []);
  return { ...given, "service.name": variables.text("SERVICE_NAME") ?? (given["service.name"] || "brood") };
}

function whyNoTraces(isDisabled: boolean, exporters: string[]): string {
  if (isDisabled) return "OTEL_SDK_DISABLED is true, which turns export off. Unset it.";
  if (exporters.includes("none")) return 'OTEL_TRACES_EXPORTER has "none", which turns export off. Unset it.';
  return "No collector is set. Name one, for example: OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 brood trace";
}
