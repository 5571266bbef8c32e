import type { LookupAddress } from "node:dns";
import http, { type Agent, type ClientRequest, type IncomingMessage } from "node:http";
import type { LookupFunction } from "node:net";
import { pipeline, type Readable } from "node:stream";
import { ProxyRefusal, proxyFor } from "./proxy.ts";

const MAX_SENDS = 6;
export const REDIRECTS = [301, 302, 307, 308];
/** All that follows a redirect to another server: any other header may be a secret. */
const PUBLIC_HEADERS = /^(accept|content-|user-agent|anthropic-version)/;
/** By default Node gives each of a host's addresses 250 ms, which a distant server can miss on all of them. */
const AGENT_OPTIONS = { autoSelectFamilyAttemptTimeout: 2000 };

const agents = new Map<string, Promise<Agent>>();

interface HttpRequest {
  url: URL;
  headers: Record<string, string>;
  /** Default: POST with a body, and otherwise GET. */
  method?: string;
  body?: string | Uint8Array;
  /** The authority to trust, and the client's own certificate. */
  tls?: { ca?: Buffer; cert?: Buffer; key?: Buffer };
  /** Default: the connection is kept open for other requests. */
  keepAlive?: boolean;
  /** The only ones to connect to, so that the name is not resolved a second time. A proxy resolves it by itself. */
  addresses?: LookupAddress[];
  signal?: AbortSignal;
  /** Called with each request that is made, so that it can be destroyed. */
  onRequest?(request: ClientRequest): void;
}

/** A request on node:http, which starts sooner than Node's `fetch`, and has no time limits of its own. */
export async function send({ url, headers, ...rest }: HttpRequest): Promise<IncomingMessage> {
  for (let sends = 1; ; sends++) {
    const response = await sendOnce({ url, headers, ...rest });
    const { location } = response.headers;
    if (sends === MAX_SENDS || !location || !REDIRECTS.includes(response.statusCode ?? 0)) return response;
    response.destroy();
    const target = new URL(location, url);
    if (!isSameServer(url, target)) {
      headers = Object.fromEntries(Object.entries(headers).filter(([name]) => PUBLIC_HEADERS.test(name)));
    }
    url = target;
  }
}

/** As `send`, but a redirect is an answer like any other. */
export async function sendOnce({ url, headers, body, addresses, signal, onRequest, ...rest }: HttpRequest) {
  const { method = body === undefined ? "GET" : "POST", keepAlive = true } = rest;
  const route = addresses && !proxyFor(url) ? pinnedTo(addresses) : { agent: await agentFor(url, keepAlive) };
  const options = { method, signal, ...rest.tls, ...route, headers: { ...headers, "accept-encoding": "gzip" } };
  for (let sends = 1; ; sends++) {
    const sent =
      url.protocol === "https:" ? (await import("node:https")).request(url, options) : http.request(url, options);
    const answer = new Promise<IncomingMessage | Error>((resolve) => sent.on("response", resolve).on("error", resolve));
    // When a proxy opens no tunnel, its own answer is handed on as if it were the server's.
    let tunnel = 200;
    sent.once("proxyConnect", ({ statusCode = tunnel }) => {
      tunnel = statusCode;
    });
    sent.end(body);
    onRequest?.(sent);
    const response = await answer;
    if (response instanceof Error) {
      if (sends < MAX_SENDS && wasStale(sent, response)) continue;
      throw response;
    }
    if (tunnel === 200 && !(proxyFor(url) && isProxysOwn(response))) return response;
    response.destroy();
    throw new ProxyRefusal(url, response);
  }
}

/** On a connection of its own, since one that was kept open may lead to any address that the name once had. */
function pinnedTo(addresses: LookupAddress[]) {
  const lookup: LookupFunction = (_host, _options, found) => process.nextTick(found, null, addresses);
  return { ...AGENT_OPTIONS, keepAlive: false, agent: false, autoSelectFamily: true, lookup };
}

export async function decompressed(response: IncomingMessage): Promise<Readable> {
  const encoding = response.headers["content-encoding"]?.toLowerCase() ?? "";
  // Some servers name a character set here.
  if (!/gzip|deflate|^br$/.test(encoding)) return response;
  const zlib = await import("node:zlib");
  // An error reaches whoever reads the result, so the callback has nothing to do.
  return pipeline(response, encoding === "br" ? zlib.createBrotliDecompress() : zlib.createUnzip(), () => {});
}

/** Without a tunnel, only these tell a proxy's answer from one that it has passed on. */
function isProxysOwn({ statusCode = 0, headers }: IncomingMessage): boolean {
  const isMarked = headers["x-squid-error"] || /;\s*error=/.test(String(headers["proxy-status"]));
  return statusCode === 407 || (statusCode >= 400 && Boolean(isMarked));
}

/** A server may close an idle connection just as a request is written to it. */
function wasStale(sent: ClientRequest, { code }: NodeJS.ErrnoException): boolean {
  return sent.reusedSocket && (code === "ECONNRESET" || code === "EPIPE");
}

function isSameServer(from: URL, to: URL): boolean {
  return from.origin === to.origin || (from.host === to.host && to.protocol === "https:");
}

function agentFor(url: URL, keepAlive: boolean): Promise<Agent> {
  const proxy = proxyFor(url);
  const key = [url.protocol, proxy, keepAlive].join();
  const agent = agents.get(key) ?? createAgent(url.protocol === "https:", proxy, keepAlive);
  agents.set(key, agent);
  return agent;
}

async function createAgent(secure: boolean, proxy: string, keepAlive: boolean): Promise<Agent> {
  const options = { ...AGENT_OPTIONS, keepAlive };
  if (!proxy) return secure ? new (await import("node:https")).Agent(options) : new http.Agent(options);
  if (secure) return new (await import("https-proxy-agent")).HttpsProxyAgent(proxy, options);
  return new (await import("http-proxy-agent")).HttpProxyAgent(proxy, options);
}
