import { getProxyForUrl } from "proxy-from-env";

const LOOPBACK = /^(localhost|127(\.\d+){3}|0\.0\.0\.0|\[::1\])$/;

/** The proxy that the environment names for an address, or "". This machine's own servers are reached directly. */
export const proxyFor = (url: URL) => (LOOPBACK.test(url.hostname) ? "" : getProxyForUrl(url.href));
