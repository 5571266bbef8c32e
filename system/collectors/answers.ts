import { parseJson } from "../text/parse-json.ts";
import { type Answer, TAKEN } from "./collector.ts";

// The bodies of OTLP's answers. One that cannot be read says nothing: the status has the last word.

export type Format = "json" | "protobuf";

const textIn = (value: unknown) => (typeof value === "string" ? value.trim() : "");

/** Of an `ExportTraceServiceResponse` or an `ExportMetricsServiceResponse`. */
export function readSuccess(body: Buffer, format: Format): Answer {
  if (format === "protobuf") {
    const partial = fieldsOf(bytesAt(fieldsOf(body), 1));
    return { kind: "taken", rejected: numberAt(partial, 1), message: textIn(bytesAt(partial, 2).toString()) };
  }
  const { partialSuccess, partial_success: partial = partialSuccess } = jsonIn(body);
  if (typeof partial !== "object" || !partial) return TAKEN;
  const valueAt = (name: RegExp) => Object.entries(partial).find(([key]) => name.test(key))?.[1];
  const rejected = Math.max(0, Math.floor(Number(valueAt(/^rejected/))) || 0);
  return { kind: "taken", rejected, message: textIn(valueAt(/^error_?message$/i)) };
}

/** Of a `google.rpc.Status`. `waitMs` is from its `RetryInfo`. */
export function readStatus(body: Buffer, format: Format): { message: string; waitMs?: number } {
  if (format === "json") return { message: textIn(jsonIn(body).message) };
  const fields = fieldsOf(body);
  const details = fields.flatMap(([number, value]) =>
    number === 3 && Buffer.isBuffer(value) ? [fieldsOf(value)] : [],
  );
  const retry = details.find((detail) => bytesAt(detail, 1).toString().endsWith("google.rpc.RetryInfo"));
  const delay = retry && fieldsOf(bytesAt(fieldsOf(bytesAt(retry, 2)), 1));
  const waitMs = delay && numberAt(delay, 1) * 1000 + numberAt(delay, 2) / 1e6;
  return { message: textIn(bytesAt(fields, 2).toString()), waitMs };
}

const jsonIn = (body: Buffer): Record<string, unknown> => Object(parseJson(body.toString()));

type Fields = [number, number | Buffer][];

function bytesAt(fields: Fields, wanted: number): Buffer {
  const value = fields.findLast(([number]) => number === wanted)?.[1];
  return Buffer.isBuffer(value) ? value : Buffer.alloc(0);
}

function numberAt(fields: Fields, wanted: number): number {
  const value = fields.findLast(([number]) => number === wanted)?.[1];
  return typeof value === "number" && Number.isSafeInteger(value) ? value : 0;
}

/** The fields of a protobuf message, or none if it is not one. */
function fieldsOf(bytes: Buffer): Fields {
  let at = 0;
  const varint = () => {
    for (let [value, factor] = [0, 1]; ; factor *= 128) {
      const byte = bytes[at++] ?? 0;
      value += (byte & 127) * factor;
      if (byte < 128) return value;
    }
  };
  const fields: Fields = [];
  while (at < bytes.length) {
    const tag = varint();
    const type = tag & 7;
    const length = type === 2 ? varint() : { 0: 0, 1: 8, 5: 4 }[type];
    if (length === undefined || !Number.isFinite(length)) return [];
    fields.push([tag >>> 3, type === 0 ? varint() : bytes.subarray(at, at + length)]);
    at += length;
  }
  return at === bytes.length ? fields : [];
}
