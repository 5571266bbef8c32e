/** Where spans or metrics go, and how. */
export interface Collector {
  signal: "traces" | "metrics";
  protocol: "http/protobuf" | "http/json" | "grpc" | "zipkin";
  url: URL;
  /** The one that sets its address. */
  variable: string;
  headers: Record<string, string>;
  gzip: boolean;
  /** For one request. */
  timeoutMs: number;
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
}

/** What became of one request. */
export type Answer =
  /** All of it but `rejected` items, which it will never take. */
  | { kind: "taken"; rejected: number; message: string }
  | { kind: "busy"; reason: string; waitMs?: number }
  | { kind: "unreached"; reason: string; mayHaveArrived: boolean }
  | { kind: "too large"; reason: string }
  /** The fault lies with the address, the key or the certificates, and not with what was sent. */
  | { kind: "denied"; reason: string }
  | { kind: "refused"; reason: string };

export interface Channel {
  /** One try. It never rejects, and ends soon after `signal` aborts. */
  send(body: Uint8Array, signal: AbortSignal): Promise<Answer>;
  close(): void;
}

export const TAKEN = { kind: "taken", rejected: 0, message: "" } satisfies Answer;
export const NO_ANSWER = {
  kind: "unreached",
  reason: "the collector did not answer in time",
  mayHaveArrived: true,
} satisfies Answer;
