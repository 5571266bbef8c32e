import type { Duplex } from "node:stream";
import { messageOf, UsageError } from "./errors.ts";

/** Room for the longest conversation that a start message can carry. */
const MAX_LINE_BYTES = 256 * 1024 * 1024;
const LINE_FEED = 0x0a;
const INVALID_PARAMS = -32602;
const INTERNAL_ERROR = -32603;

type Params<Method> = Method extends (...params: infer Given) => unknown ? Given : never;
type Result<Method> = Method extends (...params: never) => infer Returned ? Awaited<Returned> : never;

interface Frame {
  id?: number;
  method?: string;
  params?: unknown;
  result?: unknown;
  error?: { code: number; message: string };
}

export class ChannelClosed extends Error {
  override name = "ChannelClosed";
}

/** One end of a JSON-RPC 2.0 channel, one message a line. `Remote` is what the other end serves. */
export class Peer<Remote> {
  readonly closed: Promise<void>;
  readonly #stream: Duplex;
  readonly #serve: (method: string, params: unknown) => unknown;
  readonly #pending = new Map<number, PromiseWithResolvers<unknown>>();
  #nextId = 1;

  constructor(stream: Duplex, serve: (method: string, params: unknown) => unknown, maxBytes?: number) {
    this.#stream = stream;
    this.#serve = serve;
    let reason = "the channel closed";
    stream.on("error", (error) => {
      reason = error.message;
    });
    this.closed = new Promise((resolve) => {
      stream.on("close", () => {
        for (const { reject } of this.#pending.values()) reject(new ChannelClosed(reason));
        this.#pending.clear();
        resolve();
      });
    });
    readLines(stream, (line) => this.#receive(JSON.parse(line)), maxBytes);
  }

  rpc<Name extends keyof Remote & string>(
    method: Name,
    ...[params]: Params<Remote[Name]>
  ): Promise<Result<Remote[Name]>> {
    if (!this.isOpen) return Promise.reject(new ChannelClosed("the channel closed"));
    const answer = Promise.withResolvers<unknown>();
    const id = this.#nextId++;
    this.#pending.set(id, answer);
    this.#send({ id, method, params });
    return answer.promise as Promise<Result<Remote[Name]>>;
  }

  notify<Name extends keyof Remote & string>(method: Name, ...[params]: Params<Remote[Name]>): void {
    this.#send({ method, params });
  }

  get isOpen(): boolean {
    return !this.#stream.destroyed;
  }

  /** Whether the other end has fallen behind, so that what is only nice to have should not be sent. */
  get congested(): boolean {
    return this.#stream.writableNeedDrain;
  }

  close(): void {
    this.#stream.destroy();
  }

  #receive({ id, method, params, result, error }: Frame): void {
    // It is sent back with the answer, which must not fail.
    if (typeof id === "object" && id !== null) throw new Error("a message has an id that is no number");
    if (method !== undefined) return void this.#answer(id, method, params);
    if (id === undefined) return;
    const answer = this.#pending.get(id);
    this.#pending.delete(id);
    if (error) answer?.reject(error.code === INVALID_PARAMS ? new UsageError(error.message) : new Error(error.message));
    else answer?.resolve(result);
  }

  async #answer(id: number | undefined, method: string, params: unknown): Promise<void> {
    try {
      const result = await this.#serve(method, params);
      if (id !== undefined) this.#send({ id, result: result ?? null });
    } catch (error) {
      const code = error instanceof UsageError ? INVALID_PARAMS : INTERNAL_ERROR;
      if (id !== undefined) this.#send({ id, error: { code, message: messageOf(error) } });
    }
  }

  #send(frame: Frame): void {
    const stream = this.#stream;
    if (!stream.writable) return;
    // Each write wakes the other process, so messages that follow each other at once go out together.
    stream.cork();
    stream.write(`${JSON.stringify({ jsonrpc: "2.0", ...frame })}\n`);
    process.nextTick(() => stream.uncork());
  }
}

/** Serves an object's own methods. */
export function dispatch(methods: object, method: string, params: unknown): unknown {
  const handler: unknown = Object.hasOwn(methods, method) ? Reflect.get(methods, method) : undefined;
  if (typeof handler !== "function") throw new Error(`There is no method ${method}`);
  return handler(params);
}

/** Splits on LF alone: `readline` also splits on U+2028, which JSON leaves raw. A bad line destroys the stream. */
export function readLines(
  stream: NodeJS.ReadableStream & { destroy(error: Error): void },
  onLine: (line: string) => void,
  maxBytes = MAX_LINE_BYTES,
): void {
  let pieces: Buffer[] = [];
  let size = 0;
  stream.on("data", (chunk: Buffer) => {
    try {
      for (let start = 0; start < chunk.length; ) {
        const end = chunk.indexOf(LINE_FEED, start);
        const piece = chunk.subarray(start, end === -1 ? undefined : end);
        pieces.push(piece);
        size += piece.length;
        if (size > maxBytes) throw new Error(`a message is over ${maxBytes} bytes`);
        if (end === -1) break;
        const line = Buffer.concat(pieces).toString();
        [pieces, size, start] = [[], 0, end + 1];
        onLine(line);
      }
    } catch (error) {
      stream.destroy(new Error(messageOf(error)));
    }
  });
}
