import type { ClientRequest } from "node:http";
import { headersFor, type Server } from "../../../protocol/model-server.ts";
import { decompressed, send } from "../../../system/http.ts";
import { parseJson } from "../../../system/text/parse-json.ts";

const LIMIT_MS = 5000;
const MAX_ANSWER_BYTES = 16 * 1024 * 1024;

interface Question {
  body?: object;
  limitMs?: number;
  signal?: AbortSignal;
}

/**
 * Asks a server about itself, by the way and with the headers of a model request. `json` is absent unless it gave a
 * success with JSON, and may lack any part of `Answer`. Rejects when no answer came.
 */
export async function askServer<Answer>(
  server: Server,
  address: string,
  { body, limitMs = LIMIT_MS, signal }: Question = {},
): Promise<{ status: number; json?: Answer }> {
  const limit = AbortSignal.any([AbortSignal.timeout(limitMs), ...(signal ? [signal] : [])]);
  const headers = {
    ...(body && { "content-type": "application/json" }),
    ...headersFor(server),
  };
  // Destroying a request does not settle it while a proxy has yet to open its tunnel.
  const givenUp = Promise.withResolvers<never>();
  let request: ClientRequest | undefined;
  const giveUp = () => {
    const error = new Error(`no answer in ${limitMs / 1000} s`);
    givenUp.reject(error);
    request?.destroy(error);
  };
  const onRequest = (latest: ClientRequest) => {
    request = latest;
    if (limit.aborted) giveUp();
  };
  const read = async () => {
    const response = await send({ url: new URL(address), headers, body: body && JSON.stringify(body), onRequest });
    const status = response.statusCode ?? 0;
    const chunks: Buffer[] = [];
    let size = 0;
    for await (const chunk of await decompressed(response)) {
      size += chunk.length;
      if (size > MAX_ANSWER_BYTES) return { status };
      chunks.push(chunk);
    }
    const json = status < 300 ? parseJson(Buffer.concat(chunks).toString()) : undefined;
    return { status, json: (json ?? undefined) as Answer | undefined };
  };
  limit.addEventListener("abort", giveUp);
  try {
    return await Promise.race([read(), givenUp.promise]);
  } finally {
    limit.removeEventListener("abort", giveUp);
  }
}
