import { Transform } from "node:stream";
import type { JSONRPCErrorResponse, RequestId } from "@modelcontextprotocol/server";
import { MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { messageOf } from "../../protocol/errors.ts";
import { decodeText } from "../../protocol/text.ts";

const INVALID_REQUEST = -32600;
const MAX_OUTLINE_BYTES = 4096;
const LINE_FEED = 0x0a;
const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('"\\{}[]');

/**
 * Passes on a client's lines, but for those that are too long or not UTF-8, which get an error. The SDK would close the
 * connection at the first kind, and garble the second.
 */
export function screenRequests(refuse: (response: JSONRPCErrorResponse) => void): Transform {
  let line = new Line();
  return new Transform({
    // As objects, the lines are never joined into a chunk that is over the SDK's limit.
    readableObjectMode: true,
    transform(chunk: Buffer, _, done) {
      for (let start = 0; start < chunk.length; ) {
        const end = chunk.indexOf(LINE_FEED, start) + 1;
        line.add(chunk.subarray(start, end || undefined));
        if (!end) break;
        try {
          this.push(line.text());
        } catch (error) {
          const message = `The request was refused. ${messageOf(error)}`;
          refuse({ jsonrpc: "2.0", id: line.id(), error: { code: INVALID_REQUEST, message } });
        }
        [line, start] = [new Line(), end];
      }
      done();
    },
  });
}

/** One message as it arrives. Its outline is all of it but what is nested, so its id is found wherever that stands. */
class Line {
  readonly #pieces: Buffer[] = [];
  readonly #outline: number[] = [];
  #size = 0;
  #depth = 0;
  #inString = false;
  #isEscaped = false;

  add(piece: Buffer): void {
    this.#size += piece.length;
    if (this.#size <= MAX_REQUEST_BYTES) this.#pieces.push(piece);
    for (const byte of piece) this.#trace(byte);
  }

  text(): string {
    if (this.#size <= MAX_REQUEST_BYTES) return decodeText(Buffer.concat(this.#pieces));
    throw new Error("It is over the limit of 16 MB. Put the material in a file, and name that file instead.");
  }

  id(): RequestId | undefined {
    try {
      const { id } = JSON.parse(Buffer.from(this.#outline).toString());
      return typeof id === "string" || typeof id === "number" ? id : undefined;
    } catch {
      return undefined;
    }
  }

  #trace(byte: number): void {
    const before = this.#depth;
    if (this.#isEscaped) this.#isEscaped = false;
    else if (byte === QUOTE) this.#inString = !this.#inString;
    else if (this.#inString) this.#isEscaped = byte === BACKSLASH;
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) this.#depth++;
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) this.#depth--;
    if (Math.min(before, this.#depth) <= 1 && this.#outline.length < MAX_OUTLINE_BYTES) this.#outline.push(byte);
  }
}
