import { matchesWildcard } from "./wildcard.ts";

const MAPPED = /^\[::ffff:([\da-f]+):([\da-f]+)\]$/;

/** A URL's host in one spelling: with no final dot, and as IPv4 where IPv6 only wraps that. */
export function hostOf({ hostname }: URL): string {
  const halves = MAPPED.exec(hostname)?.slice(1);
  if (!halves) return hostname.replace(/\.+$/, "");
  return halves
    .map((half) => Number.parseInt(half, 16))
    .flatMap((half) => [half >> 8, half & 255])
    .join(".");
}

/** Reads `example.com`, `*.example.com`, `localhost:3000` or an address. Anything else gives undefined. */
export function parseHost(written: string): { host: string; port?: string } | undefined {
  const [, name = `[${written}]`, port] = /^(\[.*\]|[^:]*)(?::(\d+))?$/.exec(written) ?? [];
  const url = /[\s/\\?#@]/.test(written) ? null : URL.parse(`http://${name}`);
  return url ? { host: hostOf(url), port } : undefined;
}

/** What follows `domain:` in a rule's pattern. */
export const domainIn = (pattern: string) => /^domain\s*:\s*(.*)/is.exec(pattern)?.[1];

/** For what restricts: a star is any text. */
export function matchesHost(pattern: string, url: URL): boolean {
  const wanted = parseHost(pattern);
  if (!wanted) return false;
  const port = url.port || (url.protocol === "https:" ? "443" : "80");
  return (wanted.port ?? port) === port && matchesWildcard(wanted.host, hostOf(url));
}

/** For what allows: only a leading star takes in a dot, so `example.*` is not `example.evil.test`. */
export function isPlainlyHost(pattern: string, url: URL): boolean {
  const wanted = parseHost(pattern)?.host.split(".") ?? [];
  const labels = hostOf(url).split(".");
  const compared = wanted[0] === "*" ? labels.slice(-wanted.length) : labels;
  return (
    matchesHost(pattern, url) &&
    compared.length === wanted.length &&
    compared.every((label, at) => matchesWildcard(wanted[at] ?? "", label))
  );
}
