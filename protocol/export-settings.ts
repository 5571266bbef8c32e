/** What the `OTEL_*` variables ask for, as far as Brood must know before it loads the SDK. */
export interface ExportSettings {
  traces: boolean;
  whyNoTraces: string;
  /** What is wrong with the collector's address. */
  error?: string;
  metrics: boolean;
  /** Whether tasks, replies, arguments, results and failure messages go out too. */
  content: boolean;
  batchSize: number;
  /** How long an ended span may wait for company. */
  delayMs: number;
  /** The environment that the SDK is started in. It reads every other variable itself. */
  sdkEnv: NodeJS.ProcessEnv;
}

export function exportSettings(env: NodeJS.ProcessEnv): ExportSettings {
  const read = (name: string) => env[`OTEL_${name}`]?.trim() || undefined;
  const positive = (name: string) => (Number(read(name)) >= 1 ? Math.floor(Number(read(name))) : undefined);
  const disabled = read("SDK_DISABLED")?.toLowerCase() === "true";
  const otlp = read("EXPORTER_OTLP_TRACES_ENDPOINT") ?? read("EXPORTER_OTLP_ENDPOINT");
  const protocol = read("EXPORTER_OTLP_TRACES_PROTOCOL") ?? read("EXPORTER_OTLP_PROTOCOL");
  const traces = read("TRACES_EXPORTER") ?? (otlp && "otlp") ?? (read("EXPORTER_ZIPKIN_ENDPOINT") && "zipkin");
  const metrics = read("METRICS_EXPORTER") ?? (read("EXPORTER_OTLP_METRICS_ENDPOINT") && "otlp");
  const isOn = (exporters?: string) => !disabled && !!exporters && !/\bnone\b/i.test(exporters);
  const isNamed = /(^|,)\s*service\.name\s*=/.test(read("RESOURCE_ATTRIBUTES") ?? "");
  const batchSize = positive("BSP_MAX_EXPORT_BATCH_SIZE") ?? 512;
  return {
    traces: isOn(traces),
    whyNoTraces: whyNoTraces(disabled, traces),
    error: isOn(traces) && traces === "otlp" ? addressError(otlp, protocol) : undefined,
    metrics: isOn(metrics),
    content: /^(true|span_only|span_and_event)$/i.test(read("INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT") ?? ""),
    batchSize,
    // Shorter than the SDK's five seconds, because what waits is lost to a `kill -9`.
    delayMs: positive("BSP_SCHEDULE_DELAY") ?? 1000,
    sdkEnv: {
      ...env,
      OTEL_TRACES_EXPORTER: traces?.toLowerCase() ?? "",
      OTEL_METRICS_EXPORTER: metrics?.toLowerCase() ?? "",
      OTEL_SERVICE_NAME: read("SERVICE_NAME") ?? (isNamed ? "" : "brood"),
      // The process detector would export the command line, and so the task.
      OTEL_NODE_RESOURCE_DETECTORS: "serviceinstance,env",
      OTEL_EXPORTER_PROMETHEUS_HOST: read("EXPORTER_PROMETHEUS_HOST") ?? "127.0.0.1",
      // The SDK's queue drops spans and hides failures when it sends by itself. Never being full, it waits to be flushed.
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: String(batchSize + 1),
      OTEL_BSP_MAX_QUEUE_SIZE: String(batchSize + 1),
      // The SDK's log is how Brood hears of errors, and a host program's preloaded SDK must not start a second time.
      OTEL_LOG_LEVEL: "",
      NODE_OPTIONS: "",
    },
  };
}

/** `localhost:4318` is an easy slip, and the SDK's own words for it name no remedy. Only gRPC takes a bare address. */
function addressError(endpoint: string | undefined, protocol: string | undefined): string | undefined {
  if (!endpoint || protocol === "grpc" || /^https?:\/\//i.test(endpoint)) return undefined;
  return "OTEL_EXPORTER_OTLP_ENDPOINT and OTEL_EXPORTER_OTLP_TRACES_ENDPOINT must begin with http:// or https://";
}

function whyNoTraces(disabled: boolean, exporters: string | undefined): string {
  if (disabled) return "OTEL_SDK_DISABLED is true, which turns export off. Unset it.";
  if (exporters) return `OTEL_TRACES_EXPORTER is "${exporters}", which turns export off. Unset it.`;
  return "No collector is set. Name one, for example: OTEL_EXPORTER_OTLP_ENDPOINT=http://localhost:4318 brood trace";
}
