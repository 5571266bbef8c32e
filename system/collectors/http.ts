import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import manifest from "../../package.json" with { type: "json" };
import { messageOf } from "../errors.ts";
import { decompressed, sendOnce } from "../http.ts";
import { ProxyRefusal } from "../proxy.ts";
import { retryAfterMs } from "../retry-after.ts";
import { type Format, readStatus, readSuccess } from "./answers.ts";
import { type Answer, type Channel, type Collector, NO_ANSWER } from "./collector.ts";

const MAX_ANSWER_BYTES = 1_000_000;
const MAX_REDIRECTS = 3;
const BUSY = [429, 502, 503, 504];
const DENIED = [401, 403, 404, 405, 407, 415];
const NEVER_CONNECTED = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|ENETUNREACH|EHOSTUNREACH)$/;
const BAD_TLS = /CERT|SELF_SIGNED|UNABLE_TO_|^ERR_(O?SSL|TLS)_|^EPROTO$/;

export function openHttp(collector: Collector): Channel {
  const format: Format = collector.protocol === "http/protobuf" ? "protobuf" : "json";
  // Node writes a header's characters as single bytes.
  const given = Object.entries(collector.headers).map(([name, value]) => [name, Buffer.from(value).toString("latin1")]);
  const headers = {
    "user-agent": `brood/${manifest.version}`,
    ...Object.fromEntries(given),
    "content-type": format === "json" ? "application/json" : "application/x-protobuf",
    ...(collector.gzip && { "content-encoding": "gzip" }),
  };

  async function post(plain: Uint8Array, signal: AbortSignal): Promise<Answer> {
    const body = collector.gzip ? await promisify((await import("node:zlib")).gzip)(plain) : plain;
    // A request is repeated unseen if a kept connection has closed, which could count a metric twice.
    const keepAlive = collector.signal === "traces";
    for (let [url, redirects] = [collector.url, 0]; ; redirects++) {
      const response = await sendOnce({ url, headers, body, signal, keepAlive, tls: collector.tls });
      const answer = answerTo(response, await bodyOf(response), format);
      const isMoved = response.statusCode === 307 || response.statusCode === 308;
      const target = isMoved && response.headers.location ? URL.parse(response.headers.location, url.href) : null;
      // Spans and keys go only to the server that was named.
      if (target?.origin !== url.origin || redirects === MAX_REDIRECTS) return answer;
      url = target;
    }
  }

  return {
    async send(body, signal) {
      const late = new AbortController();
      const timer = setTimeout(() => late.abort(), collector.timeoutMs);
      const either = AbortSignal.any([signal, late.signal]);
      return post(body, either)
        .catch((error) => (either.aborted ? NO_ANSWER : failureOf(error)))
        .finally(() => clearTimeout(timer));
    },
    close() {}, // An idle connection keeps no process alive.
  };
}

/** As much as has come. The status stands even if the body breaks off. */
async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let bytes = 0;
  try {
    for await (const chunk of await decompressed(response)) {
      chunks.push(chunk);
      bytes += chunk.length;
      if (bytes > MAX_ANSWER_BYTES) break;
    }
  } catch {}
  return Buffer.concat(chunks);
}

function answerTo({ statusCode = 0, statusMessage, headers }: IncomingMessage, body: Buffer, sent: Format): Answer {
  const type = headers["content-type"] ?? "";
  const format = /protobuf/.test(type) ? "protobuf" : /json|^text/.test(type) || body[0] === 0x7b ? "json" : sent;
  if (statusCode >= 200 && statusCode < 300) return readSuccess(body, format);
  const said = /^text\/plain/.test(type) ? body.toString().trim() : readStatus(body, format).message;
  const reason = `the collector answered ${statusCode} ${statusMessage ?? ""}`.trim() + (said && ` (${said})`);
  if (BUSY.includes(statusCode)) return { kind: "busy", reason, waitMs: retryAfterMs(headers["retry-after"]) };
  if (statusCode === 413) return { kind: "too large", reason };
  return { kind: statusCode < 400 || DENIED.includes(statusCode) ? "denied" : "refused", reason };
}

function failureOf(error: unknown): Answer {
  // A refused connection to `localhost` is an error for each of its addresses.
  if (error instanceof AggregateError) return failureOf(error.errors[0]);
  const reason = messageOf(error).trim();
  if (error instanceof ProxyRefusal) return { kind: error.status >= 500 ? "busy" : "denied", reason };
  const { code = "" } = error as NodeJS.ErrnoException;
  if (BAD_TLS.test(code)) return { kind: "denied", reason: `no secure connection to the collector: ${reason}` };
  const mayHaveArrived = !NEVER_CONNECTED.test(code);
  return { kind: "unreached", reason: `the collector cannot be reached (${reason})`, mayHaveArrived };
}
