import { Transform } from "node:stream";
import type { JSONRPCErrorResponse } from "@modelcontextprotocol/server";
import { MAX_REQUEST_BYTES } from "../../protocol/control.ts";
import { messageOf } from "../../system/errors.ts";
import { RpcLines } from "../../system/rpc-lines.ts";
import { decodeText } from "../../system/text/decode.ts";

const INVALID_REQUEST = -32600;
const TOO_LONG = "The message is over the limit of 16 MB. Put the material in a file, and name that file instead.";

/**
 * Passes on a client's lines, but for those that are too long or not UTF-8, which get an error. The SDK would close the
 * connection at the first kind, and garble the second.
 */
export function screenRequests(refuse: (response: JSONRPCErrorResponse) => void): Transform {
  const lines = new RpcLines(MAX_REQUEST_BYTES);
  return new Transform({
    // As objects, the lines are never joined into a chunk that is over the SDK's limit.
    readableObjectMode: true,
    transform(chunk: Buffer, _, done) {
      for (const { bytes, outline } of lines.endedBy(chunk)) {
        try {
          if (!bytes) throw new Error(TOO_LONG);
          this.push(decodeText(bytes));
        } catch (error) {
          const message = `The request was refused. ${messageOf(error)}`;
          refuse({ jsonrpc: "2.0", id: outline().id, error: { code: INVALID_REQUEST, message } });
        }
      }
      done();
    },
  });
}
