import { once } from "node:events";
import { type IncomingMessage, request as plainRequest } from "node:http";
import { request as secureRequest } from "node:https";
import { connect } from "node:net";
import { HttpProxyAgent } from "http-proxy-agent";
import { HttpsProxyAgent } from "https-proxy-agent";
import { messageOf } from "../../system/errors.ts";
import { proxyFor } from "../../system/proxy.ts";

const LIMIT_SECONDS = 5;

/** The status of one request, through a proxy as a worker would go. No redirect is followed, and no body is read. */
export async function statusOf(url: URL, headers: Record<string, string>, body?: string): Promise<number> {
  const proxy = proxyFor(url);
  const [request, ProxyAgent] =
    url.protocol === "https:" ? [secureRequest, HttpsProxyAgent] : [plainRequest, HttpProxyAgent];
  const agent = proxy ? new ProxyAgent(proxy) : false;
  const sent = request(url, { method: body === undefined ? "GET" : "POST", headers, agent }).on("error", () => {});
  try {
    const [response] = await once(sent.end(body), "response", { signal: AbortSignal.timeout(LIMIT_SECONDS * 1000) });
    return (response as IncomingMessage).statusCode ?? 0;
  } finally {
    sent.destroy();
  }
}

/** For a server that does not speak plain HTTP: resolves once it takes a connection. */
export async function knock({ hostname, port, protocol }: URL): Promise<void> {
  const socket = connect(Number(port) || (protocol === "https:" ? 443 : 80), hostname.replace(/[[\]]/g, ""));
  try {
    await once(socket, "connect", { signal: AbortSignal.timeout(LIMIT_SECONDS * 1000) });
  } finally {
    socket.destroy();
  }
}

export function whyUnreached(error: unknown): string {
  const { name, code } = error as NodeJS.ErrnoException;
  return name === "AbortError" ? `no answer in ${LIMIT_SECONDS} s` : (code ?? messageOf(error));
}

/** Without a password or a query, where a token may be. */
export function shownAddress({ origin, pathname }: URL): string {
  return origin + pathname.replace(/\/$/, "");
}
