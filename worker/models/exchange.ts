import type { ClientRequest, IncomingMessage } from "node:http";
import type { Readable } from "node:stream";
import { classifyError, classifyTransport } from "../../protocol/classify.ts";
import type { Failure } from "../../protocol/failure.ts";
import { endpointUrl, headersFor } from "../../protocol/model-server.ts";
import { Countdown } from "../../system/countdown.ts";
import { messageOf } from "../../system/errors.ts";
import { decompressed, send } from "../../system/http.ts";
import { shownProxyFor } from "../../system/proxy.ts";
import { MAX_REPLY_SIZE, TOO_LARGE } from "./draft.ts";
import type { ModelRequest } from "./request.ts";
import { serverEvents } from "./server-events.ts";
import { wellFormedJson } from "./well-formed.ts";

/** An event is held until it is whole. One event may repeat the entire reply, escaped. */
const MAX_EVENT_BYTES = 2 * MAX_REPLY_SIZE;
const MAX_ERROR_BYTES = 64 * 1024;
/** How long a server that has finished its reply may take to end the response, before its connection is given up. */
const LINGER_MS = 1000;
const EVENT_END = Buffer.from("\n\n");

type Limits = Pick<ModelRequest, "model" | "silenceMs" | "progressMs" | "queueMoved" | "signal">;

/** One request's time on the wire: its connection, its two clocks, and what went wrong there. */
export class Exchange {
  /** The first thing that went wrong on the wire. The reader of the events only sees them end. */
  failure?: Failure;
  /** The reader has asked for more after the last byte. */
  exhausted = false;
  readonly #limits: Limits;
  readonly #interruption = Promise.withResolvers<undefined>();
  #address = "";
  /** With no tunnel, an error may be the proxy's as well as the server's. */
  #isProxiedOpenly = false;
  #silence?: Countdown;
  #progress?: Countdown;
  #request?: ClientRequest;
  #body?: Readable;
  #bodyEnded = false;
  #isClosed = false;
  /** The start of the body, kept until it has proved to be a stream of events. */
  #opening?: Buffer[] = [];
  #bytesSinceEvent = 0;

  constructor(limits: Limits) {
    this.#limits = limits;
    const giveUp = () => this.#isClosed || this.#fail({ cause: "user", message: "A person interrupted the request." });
    if (limits.signal?.aborted) giveUp();
    limits.signal?.addEventListener("abort", giveUp);
  }

  /** Posts to one of the API's endpoints, for an answer in server-sent events. */
  streamEvents<Event>(path: string, body: object): Promise<AsyncIterable<Event>> {
    return this.stream(endpointUrl(this.#limits.model, path), body, serverEvents<Event>);
  }

  /** Rejects unless the status is a success. */
  async stream<Event>(
    url: URL,
    body: object,
    parse: (bytes: AsyncIterable<Uint8Array>) => AsyncIterable<Event>,
  ): Promise<AsyncIterable<Event>> {
    const json = wellFormedJson(JSON.stringify(body));
    const proxy = shownProxyFor(url);
    this.#address = proxy ? `${url.origin} through the proxy ${proxy}` : url.origin;
    this.#isProxiedOpenly = proxy !== undefined && url.protocol === "http:";
    this.#countSilence(0);
    // Destroying a request does not settle it while a proxy has yet to open its tunnel.
    const response = await Promise.race([this.#send(url, json), this.#interruption.promise]);
    if (!response || this.failure) throw new Error(this.failure?.message);
    return this.#watch(parse(this.#read(response)));
  }

  progressed(): void {
    this.#progress?.reset();
  }

  /** From now on, the stream ends when it brings no content for this long. */
  expectEndWithin(ms: number): void {
    this.#progress?.stop();
    this.#progress = this.#stallAfter(ms, "no end to its reply");
  }

  /** Why the stream ended before the reply did. */
  whyUnfinished(): Failure {
    if (this.failure) return this.failure;
    const opening = Buffer.concat(this.#opening ?? [])
      .toString()
      .trim();
    if (!/^[<{[]/.test(opening))
      return { cause: "network", message: `The stream from ${this.#address} was cut short.` };
    const { cause, message } = classifyError(opening.includes('"error"') ? opening : "Check the provider's baseUrl.");
    return { cause, message: `${this.#address} did not answer with a stream. ${message}` };
  }

  /** Explains an error that neither the wire nor the server reported. */
  whyUnreadable(error: unknown): Failure {
    const reason = messageOf(error);
    if (!this.#address) return { cause: "bad_request", message: `The request could not be made: ${reason}` };
    if (this.#bodyEnded) return this.whyUnfinished();
    return { cause: "server", message: `The stream from ${this.#address} could not be read: ${reason}` };
  }

  close({ reusable }: { reusable: boolean }): void {
    this.#isClosed = true;
    this.#silence?.stop();
    this.#progress?.stop();
    if (!reusable) this.#disconnect();
    const body = this.#body;
    if (!body || body.destroyed) return;
    const linger = setTimeout(() => this.#disconnect(), LINGER_MS).unref();
    body.once("close", () => clearTimeout(linger)).resume();
  }

  async #send(url: URL, body: string): Promise<Readable | undefined> {
    const onRequest = (request: ClientRequest) => {
      this.#request = request;
      if (this.failure) this.#disconnect();
    };
    try {
      const response = await send({
        url,
        headers: { "content-type": "application/json", ...headersFor(this.#limits.model) },
        body,
        onRequest,
      });
      this.#silence?.reset();
      this.#body = await decompressed(response);
      if ((response.statusCode ?? 0) < 300) return this.#body;
      await this.#readError(response, this.#body);
    } catch (error) {
      this.#fail(classifyTransport(error as Error, this.#address));
    }
  }

  async #readError({ statusCode, headers }: IncomingMessage, body: Readable): Promise<void> {
    // The status stands even if the body breaks off or stalls.
    this.failure ??= classifyError("", statusCode, headers);
    this.expectEndWithin(2 * LINGER_MS);
    for await (const _ of this.#read(body)) if (this.#bytesSinceEvent > MAX_ERROR_BYTES) break;
    this.failure = classifyError(Buffer.concat(this.#opening ?? []).toString(), statusCode, headers);
    if (statusCode === 404) this.failure.message += ` (from ${this.#address}: check the model's id and the baseUrl)`;
    else if (this.#isProxiedOpenly) this.failure.message += ` (from ${this.#address})`;
  }

  async *#read(body: Readable): AsyncGenerator<Buffer> {
    try {
      for await (const chunk of body.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
        this.#silence?.reset();
        this.#progress ??= this.#stallAfter(this.#limits.progressMs, "no content");
        if (this.#bytesSinceEvent < MAX_ERROR_BYTES) this.#opening?.push(chunk);
        this.#bytesSinceEvent += chunk.length;
        if (this.#bytesSinceEvent > MAX_EVENT_BYTES) this.#fail({ cause: "length", message: TOO_LARGE });
        if (this.failure?.cause === "length") throw new Error(TOO_LARGE);
        yield chunk;
      }
    } catch (error) {
      this.#fail(classifyTransport(error as Error, this.#address));
      if (this.failure?.cause === "length") throw error;
    }
    this.#bodyEnded = true;
    // Some servers leave out the blank line after their last event.
    yield EVENT_END;
    this.exhausted = true;
  }

  async *#watch<Event>(events: AsyncIterable<Event>): AsyncGenerator<Event> {
    for await (const event of events) {
      this.#bytesSinceEvent = 0;
      this.#opening = undefined;
      if (event) yield event;
    }
  }

  /** Before its first byte a request may be in the server's queue, and is not stalled while that queue moves. */
  #countSilence(elapsedMs: number): void {
    const { silenceMs, queueMoved } = this.#limits;
    this.#silence = new Countdown(silenceMs, async () => {
      const hadBegun = this.#progress !== undefined;
      const agoMs = hadBegun ? null : await queueMoved?.().catch(() => null);
      if (this.#isClosed) return;
      if (!hadBegun && this.#progress) this.#countSilence(0);
      else if (typeof agoMs === "number" && agoMs < Number(silenceMs)) this.#countSilence(agoMs);
      else this.#stall(silenceMs, "nothing");
    });
    this.#silence.elapsedMs = elapsedMs;
  }

  #stallAfter(limitMs: number | null, what: string): Countdown {
    return new Countdown(limitMs, () => this.#stall(limitMs, what));
  }

  #stall(limitMs: number | null, what: string): void {
    this.#fail({ cause: "stall", message: `${this.#address} sent ${what} for ${Number(limitMs) / 1000}s.` });
  }

  #fail(failure: Failure): void {
    this.failure ??= failure;
    this.#disconnect();
    if (!this.#body) this.#interruption.resolve(undefined);
  }

  #disconnect(): void {
    // With an error of its own, this is not taken for a stale connection and sent again.
    if (this.#body) this.#body.destroy();
    else this.#request?.destroy(new Error("The request was given up."));
  }
}
