import {
  deserializeMessage,
  type FetchLike,
  type JSONRPCMessage,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";
import { RpcLines } from "../../system/rpc-lines.ts";
import { webFetch } from "../../system/web-fetch.ts";

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const TOO_LARGE = "The server's answer is too large: the limit is 32 MB. Ask for less at a time.";

const refusal = (id: string | number, message: string): JSONRPCMessage => ({
  jsonrpc: "2.0",
  id,
  error: { code: ProtocolErrorCode.InternalError, message },
});

/**
 * In place of the SDK's buffer for a server's output. That one ends the server, with all its calls, at a line that is
 * too long, and leaves a call to hang whose answer is malformed. Here either is an error for that call alone.
 */
export class MessageBuffer {
  readonly #messages: JSONRPCMessage[] = [];
  #lines = new RpcLines(MAX_MESSAGE_BYTES);

  append(chunk: Buffer): void {
    for (const { bytes, outline } of this.#lines.endedBy(chunk)) {
      try {
        if (!bytes) throw new RangeError(TOO_LARGE);
        this.#messages.push(deserializeMessage(bytes.toString()));
      } catch {
        // A line that answers no call is the server's log.
        const { id, method, jsonrpc } = outline();
        if (id !== undefined && jsonrpc && !method)
          this.#messages.push(refusal(id, bytes ? "The server's answer is no JSON-RPC response." : TOO_LARGE));
      }
    }
  }

  readMessage(): JSONRPCMessage | null {
    return this.#messages.shift() ?? null;
  }

  clear(): void {
    this.#lines = new RpcLines(MAX_MESSAGE_BYTES);
  }
}

/** The same limit for a server over HTTP, on a body or on one event of a stream. */
export const limitedFetch: FetchLike = async (url, init) => {
  const response = await webFetch(url, init);
  if (!response.ok || !response.body) return response;
  const isStream = response.headers.get("content-type")?.includes("text/event-stream");
  let size = 0;
  const limit = new TransformStream<Uint8Array, Uint8Array>({
    transform(chunk, body) {
      size += chunk.length;
      if (size <= MAX_MESSAGE_BYTES) {
        if (isStream && /\n\r?\n/.test(Buffer.from(chunk).toString("latin1"))) size = 0;
        return body.enqueue(chunk);
      }
      if (!isStream) return body.error(new ProtocolError(ProtocolErrorCode.InternalError, TOO_LARGE));
      // The SDK would take a broken stream for a lost connection, and ask for the same event again.
      const id = typeof init?.body === "string" ? JSON.parse(init.body).id : undefined;
      body.enqueue(Buffer.from(`\n\ndata: ${JSON.stringify(refusal(id, TOO_LARGE))}\n\n`));
      body.terminate();
    },
  });
  return new Response(response.body.pipeThrough(limit), response);
};
