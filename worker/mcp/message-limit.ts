import {
  deserializeMessage,
  type FetchLike,
  type JSONRPCMessage,
  ProtocolError,
  ProtocolErrorCode,
} from "@modelcontextprotocol/client";

const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;
const TOO_LARGE = "Its answer is too large: the limit is 32 MB. Ask for less at a time.";
const LINE_FEED = 0x0a;
/** Servers write a response's id first or last, so this much of each end shows which call it answers. */
const END_BYTES = 100;
const FIRST_ID = /^\s*\{\s*(?:"jsonrpc"\s*:\s*"2\.0"\s*,\s*)?"id"\s*:\s*(\d+)\s*,(?!.*"method")/;
const LAST_ID = /"id"\s*:\s*(\d+)\s*(?:,\s*"jsonrpc"\s*:\s*"2\.0"\s*)?\}\s*$/;

const refusal = (id: number, message: string): JSONRPCMessage => ({
  jsonrpc: "2.0",
  id,
  error: { code: ProtocolErrorCode.InternalError, message },
});

/**
 * In place of the SDK's buffer for a server's output. That one ends the server, with all its calls, at a line that is
 * too long, and leaves a call to hang whose answer is malformed. Here either is an error for that call alone.
 */
export class MessageBuffer {
  #messages: JSONRPCMessage[] = [];
  #pieces: Buffer[] = [];
  #size = 0;
  /** Of a line that is too long: its end so far, until its call has been told. */
  #tail?: string;

  append(chunk: Buffer): void {
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end !== -1; end = chunk.indexOf(LINE_FEED, start)) {
      this.#add(chunk.subarray(start, end));
      this.#endLine();
      start = end + 1;
    }
    this.#add(chunk.subarray(start));
  }

  readMessage(): JSONRPCMessage | null {
    return this.#messages.shift() ?? null;
  }

  clear(): void {
    [this.#pieces, this.#size, this.#tail] = [[], 0, undefined];
  }

  #add(piece: Buffer): void {
    const wasTooLong = this.#size > MAX_MESSAGE_BYTES;
    this.#size += piece.length;
    if (!wasTooLong) this.#pieces.push(piece);
    if (!wasTooLong && this.#size > MAX_MESSAGE_BYTES) {
      const pieces = this.#pieces.splice(0);
      const isTold = this.#refuse(FIRST_ID.exec(Buffer.concat(pieces, END_BYTES).toString()), TOO_LARGE);
      if (!isTold) this.#tail = pieces.at(-2)?.subarray(-END_BYTES).toString() ?? "";
    }
    if (this.#tail !== undefined) this.#tail = (this.#tail + piece.subarray(-END_BYTES)).slice(-END_BYTES);
  }

  #endLine(): void {
    const line = Buffer.concat(this.#pieces).toString();
    try {
      if (this.#tail) this.#refuse(LAST_ID.exec(this.#tail), TOO_LARGE);
      else if (line) this.#messages.push(deserializeMessage(line));
    } catch {
      // A line that answers no call is the server's log.
      const id = FIRST_ID.exec(line.slice(0, END_BYTES)) ?? LAST_ID.exec(line.slice(-END_BYTES));
      if (line.includes('"jsonrpc"') && line.startsWith("{")) this.#refuse(id, "Its answer is no JSON-RPC response.");
    }
    this.clear();
  }

  #refuse(id: RegExpExecArray | null, message: string): boolean {
    if (id) this.#messages.push(refusal(Number(id[1]), message));
    return id !== null;
  }
}

/** The same limit for a server over HTTP, on a body or on one event of a stream. */
export const limitedFetch: FetchLike = async (url, init) => {
  const response = await fetch(url, init);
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
