import type { IncomingMessage } from "node:http";
import { getProxyForUrl } from "proxy-from-env";

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The proxy that the environment names for an address, or "". This machine's own servers are reached directly. */
export const proxyFor = (url: URL) => (LOOPBACK.test(url.hostname) ? "" : getProxyForUrl(url.href));

/** Without its password. */
export const shownProxyFor = (url: URL) => URL.parse(proxyFor(url))?.origin;

export class ProxyRefusal extends Error {
  readonly status: number;

  constructor(url: URL, { statusCode = 0, statusMessage }: IncomingMessage) {
    const remedy = statusCode === 407 ? "Put a valid user and password in its address" : "Check the proxy";
    super(
      `The proxy ${shownProxyFor(url)} refused a request to ${url.origin}: ${statusCode} ${statusMessage}. ` +
        `${remedy}, or add the host to NO_PROXY.`,
    );
    this.status = statusCode;
  }
}
