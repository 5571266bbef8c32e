import { Readable } from "node:stream";
import { decompressed, send, sendOnce } from "./http.ts";

const WITHOUT_BODY = [204, 205, 304];

/** For libraries that take a `fetch`. Node's own knows no proxy, and gives up on a call that is silent for five minutes. */
export async function webFetch(address: string | URL, init: RequestInit = {}): Promise<Response> {
  const request = new Request(address, init);
  const signal = init.signal ?? undefined;
  const response = await (request.redirect === "follow" ? send : sendOnce)({
    url: new URL(address),
    method: request.method,
    headers: { accept: "*/*", "user-agent": "Brood", ...Object.fromEntries(request.headers) },
    body: request.body ? await request.text() : undefined,
    // One that fails on a connection that was kept open is sent again, and a tool's call must not be.
    keepAlive: false,
    signal,
  }).catch((cause: unknown) => {
    signal?.throwIfAborted();
    throw new TypeError("fetch failed", { cause: cause instanceof AggregateError ? cause.errors[0] : cause });
  });
  const { statusCode: status = 0, statusMessage: statusText, headersDistinct } = response;
  const headers = Object.entries(headersDistinct).map(([name, values = []]) => [name, values.join(", ")]);
  if (WITHOUT_BODY.includes(status)) response.resume();
  const body = WITHOUT_BODY.includes(status) ? null : Readable.toWeb(await decompressed(response));
  return new Response(body as ReadableStream | null, { status, statusText, headers: Object.fromEntries(headers) });
}
