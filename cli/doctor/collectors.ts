import { parseKeyPairsIntoRecord } from "@opentelemetry/core";
import { isWebAddress } from "../../orchestrator/settings/models/providers.ts";
import { exportSettings } from "../../protocol/export-settings.ts";
import { type Check, ok, problem } from "./check.ts";
import { knock, shownAddress, statusOf, whyUnreached } from "./reach.ts";

interface Collector {
  address: string;
  /** The variable that sets its address. */
  variable: string;
  /** An export of nothing. gRPC has none that plain HTTP could send. */
  emptyExport?: { headers: Record<string, string>; body: string };
}

const JSON_TYPE = { "content-type": "application/json" };

export async function checkCollectors(env: NodeJS.ProcessEnv): Promise<Check[]> {
  const { traces, metrics, sdkEnv } = exportSettings(env);
  const checks = (signal: "TRACES" | "METRICS", subject: string) =>
    (sdkEnv[`OTEL_${signal}_EXPORTER`] ?? "").split(/\s*,\s*/).map((exporter) => {
      if (exporter === "otlp") return contact(subject, otlp(signal, env));
      if (exporter === "zipkin" && signal === "TRACES") return contact(subject, zipkin(env));
      if (exporter === "console" || (exporter === "prometheus" && signal === "METRICS")) return ok(subject, exporter);
      return problem(subject, `There is no exporter "${exporter}". Set OTEL_${signal}_EXPORTER to otlp, or unset it.`);
    });
  return Promise.all([
    ...(traces
      ? checks("TRACES", "Traces")
      : [ok("Traces", "not exported; OTEL_EXPORTER_OTLP_ENDPOINT turns that on")]),
    ...(metrics ? checks("METRICS", "Metrics") : []),
  ]);
}

function otlp(signal: string, env: NodeJS.ProcessEnv): Collector {
  const read = (name: string) => env[`OTEL_EXPORTER_OTLP_${name}`]?.trim() || undefined;
  const [own, common] = [read(`${signal}_ENDPOINT`), read("ENDPOINT")];
  const variable = `OTEL_EXPORTER_OTLP_${own ? `${signal}_` : ""}ENDPOINT`;
  const protocol = read(`${signal}_PROTOCOL`) ?? read("PROTOCOL");
  if (protocol === "grpc")
    return { variable, address: (own ?? common ?? "localhost:4317").replace(/^(?!\w+:\/\/)/, "http://") };

  const isJson = protocol === "http/json";
  const headers = {
    ...parseKeyPairsIntoRecord(read("HEADERS")),
    ...parseKeyPairsIntoRecord(read(`${signal}_HEADERS`)),
    ...(isJson ? JSON_TYPE : { "content-type": "application/x-protobuf" }),
  };
  const address = own ?? (common ?? "http://localhost:4318").replace(/\/*$/, `/v1/${signal.toLowerCase()}`);
  return { variable, address, emptyExport: { headers, body: isJson ? "{}" : "" } };
}

function zipkin(env: NodeJS.ProcessEnv): Collector {
  const variable = "OTEL_EXPORTER_ZIPKIN_ENDPOINT";
  const address = env[variable]?.trim() || "http://localhost:9411/api/v2/spans";
  return { variable, address, emptyExport: { headers: JSON_TYPE, body: "[]" } };
}

async function contact(subject: string, { address, variable, emptyExport }: Collector): Promise<Check> {
  if (!isWebAddress(address)) return problem(subject, `${variable} must start with http:// or https://.`);
  const url = new URL(address);
  const collector = `collector at ${shownAddress(url)}`;
  try {
    const status = await (emptyExport ? statusOf(url, emptyExport.headers, emptyExport.body) : knock(url));
    // Some collectors call an export of nothing a bad request, which still shows that they are there.
    if (!status || status < 300 || status === 400) return ok(subject, `the ${collector} answers`);
    const culprit = status === 401 || status === 403 ? "OTEL_EXPORTER_OTLP_HEADERS" : variable;
    return problem(subject, `The ${collector} refuses an export (${status}). Check ${culprit}.`);
  } catch (error) {
    return problem(
      subject,
      `The ${collector} cannot be reached (${whyUnreached(error)}). Start it, or check ${variable}.`,
    );
  }
}
