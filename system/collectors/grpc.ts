import { Client, credentials, Metadata, type ServiceError, status } from "@grpc/grpc-js";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../errors.ts";
import { proxyFor } from "../proxy.ts";
import { readStatus, readSuccess } from "./answers.ts";
import { type Answer, type Channel, type Collector, NO_ANSWER } from "./collector.ts";

const METHODS = {
  traces: "/opentelemetry.proto.collector.trace.v1.TraceService/Export",
  metrics: "/opentelemetry.proto.collector.metrics.v1.MetricsService/Export",
};
const GZIP = 2;
const BUSY = [status.ABORTED, status.OUT_OF_RANGE, status.DATA_LOSS, status.UNAVAILABLE];
const DENIED = [status.UNAUTHENTICATED, status.PERMISSION_DENIED, status.UNIMPLEMENTED, status.NOT_FOUND];

const asItIs = (bytes: Buffer) => bytes;

export function openGrpc(collector: Collector): Channel {
  let client: Client | undefined;
  const close = () => {
    client?.close();
    client = undefined;
  };

  function call(body: Uint8Array, signal: AbortSignal): Promise<Answer> {
    const metadata = new Metadata();
    for (const [name, value] of Object.entries(collector.headers))
      metadata.set(name, name.endsWith("-bin") ? Buffer.from(value) : value);
    client ??= connect(collector);
    const { promise, resolve } = Promise.withResolvers<Answer>();
    const request = client.makeUnaryRequest(
      METHODS[collector.signal],
      asItIs,
      asItIs,
      Buffer.from(body),
      metadata,
      { deadline: Date.now() + collector.timeoutMs },
      (error, answer = Buffer.alloc(0)) => resolve(error ? failureOf(error) : readSuccess(answer, "protobuf")),
    );
    const cancel = () => request.cancel();
    signal.addEventListener("abort", cancel);
    return promise.finally(() => signal.removeEventListener("abort", cancel));
  }

  return {
    async send(body, signal) {
      if (signal.aborted) return NO_ANSWER;
      try {
        const answer = await call(body, signal);
        // A client that has failed to connect would wait by a backoff of its own.
        if (answer.kind === "unreached") close();
        return answer;
      } catch (error) {
        return { kind: "denied", reason: `no connection to the collector: ${messageOf(error)}` };
      }
    },
    close,
  };
}

function connect({ url, tls, gzip }: Collector): Client {
  const target = url.protocol === "unix:" ? url.href : `dns:${url.hostname}:${url.port || (tls ? 443 : 80)}`;
  return new Client(target, tls ? credentials.createSsl(tls.ca, tls.key, tls.cert) : credentials.createInsecure(), {
    "grpc.primary_user_agent": `brood/${manifest.version}`,
    "grpc.default_compression_algorithm": gzip ? GZIP : 0,
    "grpc.enable_http_proxy": Number(Boolean(proxyFor(url) || process.env.grpc_proxy)),
    "grpc.use_local_subchannel_pool": 1,
  });
}

function failureOf({ code, details, metadata }: ServiceError): Answer {
  if (code === status.DEADLINE_EXCEEDED || code === status.CANCELLED) return NO_ANSWER;
  const said = details.trim();
  // grpc-js tells its own failures from a server's only by their words.
  const neverConnected = /^(No connection established|Name resolution failed)/.test(details);
  if (code === status.UNAVAILABLE && (neverConnected || /^(Connection dropped|(read|write) E)/i.test(details)))
    return { kind: "unreached", reason: `the collector cannot be reached (${said})`, mayHaveArrived: !neverConnected };
  const reason = `the collector answered ${status[code]}${said && ` (${said})`}`;
  const [more] = metadata?.get("grpc-status-details-bin") ?? [];
  const waitMs = Buffer.isBuffer(more) ? readStatus(more, "protobuf").waitMs : undefined;
  const isExhausted = code === status.RESOURCE_EXHAUSTED;
  if (BUSY.includes(code) || (isExhausted && waitMs !== undefined)) return { kind: "busy", reason, waitMs };
  if (isExhausted && /larger|too large|size/i.test(details)) return { kind: "too large", reason };
  return { kind: DENIED.includes(code) ? "denied" : "refused", reason };
}
