import { once } from "node:events";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { messageOf } from "../../system/errors.ts";

interface Exchange {
  incoming: IncomingMessage;
  body: unknown;
  response: ServerResponse;
  /** Aborts when the client has gone. */
  signal: AbortSignal;
}

/** What `handle` throws is a 400, which no client retries. */
export async function listen(handle: (exchange: Exchange) => Promise<void>) {
  const server = createServer(async (incoming, response) => {
    const gone = new AbortController();
    response.on("close", () => gone.abort());
    try {
      await handle({ incoming, body: await json(incoming), response, signal: gone.signal });
    } catch (error) {
      if (response.headersSent) return response.destroy();
      response.writeHead(400, { "content-type": "application/json" });
      response.end(JSON.stringify({ error: { type: "invalid_request_error", message: messageOf(error) } }));
    }
  });
  await once(server.listen(0, "127.0.0.1"), "listening");

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections()),
  };
}

export const startStream = (response: ServerResponse) =>
  response.writeHead(200, { "content-type": "text/event-stream" });

const MAX_PIECES = 1000;

/** Text as a model streams it: word by word, unless that would take too many frames. */
export function piecesOf(text: string): string[] {
  const words = text.split(/(?<= )/).filter(Boolean);
  return words.length > MAX_PIECES ? [text] : words;
}
