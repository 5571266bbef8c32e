import { JsonTraceSerializer, ProtobufTraceSerializer } from "@opentelemetry/otlp-transformer";
import type { ReadableSpan } from "@opentelemetry/sdk-trace";
import { clipMiddle } from "../text/clip.ts";
import type { Answer, Channel, Collector } from "./collector.ts";
import { withinLimits } from "./limits.ts";
import { openChannel, type Retries, sendWithRetries } from "./retry.ts";
import { encodeZipkin } from "./zipkin.ts";

/** gRPC takes 4 MiB by default, and nginx, which stands before many a collector, takes 1 MiB. */
export const MAX_REQUEST_BYTES = 1_000_000;
const SHORT_CHARACTERS = 1000;
const SHORT_LIMITS = { attributeValueLengthLimit: SHORT_CHARACTERS, eventCountLimit: 128 };

/** What became of the next `count` spans. */
export interface Delivery {
  count: number;
  answer: Answer;
  /** It was too large by itself, and went with its long texts cut. */
  isShortened?: boolean;
}

export interface SpanSender {
  /** In their order, and in as many requests as their size needs. */
  send(spans: ReadableSpan[], retries: Retries): AsyncIterable<Delivery>;
  close(): void;
}

export async function openSpanSender(collector: Collector): Promise<SpanSender> {
  const channel: Channel = await openChannel(collector);
  const serializer = collector.protocol === "http/json" ? JsonTraceSerializer : ProtobufTraceSerializer;
  const encode = collector.protocol === "zipkin" ? encodeZipkin : serializer.serializeRequest;
  /** For several spans. It shrinks with each request that the collector finds too large. */
  let maxBytes = MAX_REQUEST_BYTES;

  async function post(spans: ReadableSpan[], retries: Retries): Promise<Answer> {
    const body = encode(spans) ?? new Uint8Array();
    if (body.length > (spans.length > 1 ? maxBytes : MAX_REQUEST_BYTES))
      return { kind: "too large", reason: "a span is too large for one request" };
    const answer = await sendWithRetries(channel, body, retries);
    if (answer.kind === "too large" && spans.length > 1) maxBytes = 0.75 * body.length;
    return answer;
  }

  async function* send(spans: ReadableSpan[], retries: Retries): AsyncIterable<Delivery> {
    const answer = await post(spans, retries);
    const shorter = answer.kind === "too large" && spans.length === 1 && spans.flatMap(shorten);
    if (shorter && shorter.length > 0)
      return yield { count: 1, answer: await post(shorter, retries), isShortened: true };
    if (answer.kind !== "too large" || spans.length === 1) return yield { count: spans.length, answer };
    const half = Math.ceil(spans.length / 2);
    yield* send(spans.slice(0, half), retries);
    yield* send(spans.slice(half), retries);
  }

  return { send, close: channel.close };
}

/** None if there is nothing to cut, since the same request must not be sent again. */
function shorten(span: ReadableSpan): ReadableSpan[] {
  const { code, message } = span.status;
  const status = { code, message: message && clipMiddle(message, SHORT_CHARACTERS) };
  const short = { ...withinLimits(span, SHORT_LIMITS), status };
  const sizeOf = (of: ReadableSpan) => encodeZipkin([of]).length + JSON.stringify(of.events).length;
  return sizeOf(short) < sizeOf(span) ? [short] : [];
}
