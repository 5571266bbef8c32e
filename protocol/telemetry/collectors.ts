import { readFileSync } from "node:fs";
import type { Collector } from "../../system/collectors/collector.ts";
import { messageOf } from "../../system/errors.ts";
import type { Variables } from "./variables.ts";

/** An address that is wrong has no default: what was meant for one collector must not go to another. */
export interface WrongAddress {
  error: string;
}

type Signal = "TRACES" | "METRICS";

const TIMEOUT_MS = 10_000;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
const OWN_HEADERS = /^(content-(type|length|encoding)|transfer-encoding|connection)$/;

export function otlpCollector(variables: Variables, signal: Signal): Collector | WrongAddress {
  const both = (name: string) => [`EXPORTER_OTLP_${signal}_${name}`, `EXPORTER_OTLP_${name}`];
  const protocol = variables.choice(both("PROTOCOL"), ["http/protobuf", "http/json", "grpc"]) ?? "http/protobuf";
  const [own, common] = both("ENDPOINT").map((name) => variables.text(name));
  const variable = `OTEL_EXPORTER_OTLP_${own ? `${signal}_` : ""}ENDPOINT`;
  const given = own ?? common ?? `http://localhost:${protocol === "grpc" ? 4317 : 4318}`;
  const isInsecure = protocol === "grpc" && variables.isTrue(both("INSECURE"));
  const url = protocol === "grpc" ? grpcAddress(given, isInsecure) : webAddress(given);
  if (!url) return wrongAddress(variable, protocol === "grpc" ? "http://localhost:4317" : "http://localhost:4318");
  if (!own && protocol !== "grpc") url.pathname = url.pathname.replace(/\/?$/, `/v1/${signal.toLowerCase()}`);

  const [ownHeaders = [], commonHeaders = []] = both("HEADERS").map((name) => headersIn(variables, name, protocol));
  // With an address and headers of its own, a signal goes to another vendor, who must not get the first one's key.
  const isElsewhere = ownHeaders.length > 0 && common && grpcAddress(common, false)?.hostname !== url.hostname;
  const isSecure = url.protocol === "https:" || (url.protocol === "unix:" && !isInsecure);
  const file = (name: string) => fileIn(variables, both(name));
  return {
    signal: signal === "TRACES" ? "traces" : "metrics",
    protocol,
    url,
    variable,
    headers: Object.fromEntries([...(isElsewhere ? [] : commonHeaders), ...ownHeaders]),
    gzip: variables.choice(both("COMPRESSION"), ["gzip", "none"]) === "gzip",
    timeoutMs: variables.timeout(both("TIMEOUT")) ?? TIMEOUT_MS,
    tls: isSecure ? tlsOf(variables, file) : undefined,
  };
}

export function zipkinCollector(variables: Variables): Collector | WrongAddress {
  const variable = "OTEL_EXPORTER_ZIPKIN_ENDPOINT";
  const usual = "http://localhost:9411/api/v2/spans";
  const url = webAddress(variables.text("EXPORTER_ZIPKIN_ENDPOINT") ?? usual);
  if (!url) return wrongAddress(variable, usual);
  const timeoutMs = variables.timeout("EXPORTER_ZIPKIN_TIMEOUT") ?? TIMEOUT_MS;
  return { signal: "traces", protocol: "zipkin", url, variable, headers: {}, gzip: false, timeoutMs };
}

/** It does not repeat the value, in which there may be a password. */
const wrongAddress = (variable: string, example: string) => ({
  error: `${variable} must be an address that begins with http:// or https://, such as ${example}`,
});

const webAddress = (text: string) => (/^https?:\/\/[^/\s]\S*$/i.test(text) ? URL.parse(text) : null);

/** Without `http://` or `https://`, gRPC uses TLS unless it is told not to. */
function grpcAddress(text: string, isInsecure: boolean): URL | null {
  if (/^unix:/.test(text)) return URL.parse(text);
  if (/^https?:/i.test(text)) return webAddress(text);
  const bare = text.replace(/^(dns:\/\/\/|grpcs?:\/\/)/i, "");
  if (bare.includes("://")) return null;
  return webAddress(`${isInsecure ? "http" : "https"}://${bare.replace(/^[^:/]+$/, "$&:443")}`);
}

/** A warning names an entry by its place alone, since any part of it may be a key. */
function headersIn(variables: Variables, name: string, protocol: Collector["protocol"]): [string, string][] {
  const isValid = (key: string, value: string) =>
    protocol === "grpc"
      ? /^[\w.-]+$/.test(key) && /^[ -~]*$/.test(value)
      : HEADER_NAME.test(key) && !/[^\t\P{Cc}]/u.test(value);
  return variables.pairs(name).flatMap((pair, index): [string, string][] => {
    const key = pair?.[0].toLowerCase() ?? "";
    if (pair && isValid(key, pair[1]) && !OWN_HEADERS.test(key)) return [[key, pair[1]]];
    const why = OWN_HEADERS.test(key) ? `Brood sets ${key} itself` : "write it as name=value, percent-encoded";
    variables.warn(name, `has an entry, number ${index + 1}, that is ignored: ${why}`);
    return [];
  });
}

function tlsOf(variables: Variables, file: (name: string) => Buffer | undefined): Collector["tls"] {
  const [ca, cert, key] = ["CERTIFICATE", "CLIENT_CERTIFICATE", "CLIENT_KEY"].map(file);
  if (!cert === !key) return { ca, cert, key };
  const [given, missing] = cert ? ["CERTIFICATE", "KEY"] : ["KEY", "CERTIFICATE"];
  variables.warn(`EXPORTER_OTLP_CLIENT_${given}`, `is ignored: it needs OTEL_EXPORTER_OTLP_CLIENT_${missing} too`);
  return { ca };
}

function fileIn(variables: Variables, names: string[]): Buffer | undefined {
  const name = names.find((each) => variables.text(each));
  if (!name) return undefined;
  try {
    return readFileSync(variables.text(name) ?? "");
  } catch (error) {
    // Someone may have given the key itself in place of its path.
    const why = (error as NodeJS.ErrnoException).code ?? messageOf(error);
    variables.warn(name, `is ignored: it names no file that can be read (${why})`);
    return undefined;
  }
}
