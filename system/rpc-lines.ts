const MAX_OUTLINE_BYTES = 4096;
const LINE_FEED = 0x0a;
const [QUOTE, BACKSLASH, OPEN_BRACE, CLOSE_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from('"\\{}[]');

/** One line of another program's JSON-RPC. */
interface RpcLine {
  /** With its line feed. Undefined when it was too long to keep. */
  bytes?: Buffer;
  /** Its top level, with all that is nested left empty: enough to answer a line that cannot be used. */
  outline(): { id?: string | number; method?: unknown; jsonrpc?: unknown };
}

/** Splits a stream into lines. One that is too long takes no memory, and harms none after it. */
export class RpcLines {
  readonly #maxBytes: number;
  #pieces: Buffer[] = [];
  #size = 0;
  #outline = new Outline();

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  *endedBy(chunk: Buffer): Generator<RpcLine> {
    for (let start = 0; start < chunk.length; ) {
      const end = chunk.indexOf(LINE_FEED, start) + 1;
      const piece = chunk.subarray(start, end || undefined);
      this.#pieces.push(piece);
      this.#size += piece.length;
      const isTooLong = this.#size > this.#maxBytes;
      if (isTooLong) this.#outline.add(this.#pieces.splice(0));
      if (!end) return;
      const [pieces, outline] = [this.#pieces, this.#outline];
      [this.#pieces, this.#size, this.#outline, start] = [[], 0, new Outline(), end];
      yield {
        bytes: isTooLong ? undefined : Buffer.concat(pieces),
        outline: () => outline.add(pieces.splice(0)).parse(),
      };
    }
  }
}

class Outline {
  readonly #bytes: number[] = [];
  #depth = 0;
  #inString = false;
  #isEscaped = false;

  add(pieces: Buffer[]): this {
    for (const piece of pieces) for (const byte of piece) this.#trace(byte);
    return this;
  }

  parse(): ReturnType<RpcLine["outline"]> {
    try {
      const { id, method, jsonrpc } = JSON.parse(Buffer.from(this.#bytes).toString());
      return { id: typeof id === "string" || typeof id === "number" ? id : undefined, method, jsonrpc };
    } catch {
      return {};
    }
  }

  #trace(byte: number): void {
    const before = this.#depth;
    if (this.#isEscaped) this.#isEscaped = false;
    else if (byte === QUOTE) this.#inString = !this.#inString;
    else if (this.#inString) this.#isEscaped = byte === BACKSLASH;
    else if (byte === OPEN_BRACE || byte === OPEN_BRACKET) this.#depth++;
    else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) this.#depth--;
    if (Math.min(before, this.#depth) <= 1 && this.#bytes.length < MAX_OUTLINE_BYTES) this.#bytes.push(byte);
  }
}
