import type { Action } from "./action.ts";
import { domainIn, hostOf, isPlainlyHost, matchesHost } from "./host-pattern.ts";
import { matchesWildcard } from "./wildcard.ts";

/** A request is guarded under its own host and under each of `others` that lead there, and is allowed by its own alone. */
export function urlAction(url: URL, others: URL[] = []): Action {
  const href = originOf(url) + url.pathname + url.search;
  const isUrl = (pattern: string, normalize = (text: string) => text) => {
    const [wanted, given] = [normalize(asInUrls(pattern)), normalize(href)];
    return matchesWildcard(wanted, given) || `${wanted}/` === given;
  };
  return {
    tool: "fetch",
    label: `a request to ${url.host}`,
    matches(pattern) {
      const domain = domainIn(pattern);
      const isMatch =
        domain === undefined
          ? isUrl(pattern) || isUrl(pattern, unescaped)
          : [url, ...others].some((each) => matchesHost(domain, each));
      return isMatch ? "yes" : "no";
    },
    isPlainly(pattern) {
      const domain = domainIn(pattern);
      return domain === undefined ? isUrl(pattern) : isPlainlyHost(domain, url);
    },
  };
}

const originOf = (url: URL) => `${url.protocol}//${hostOf(url)}${url.port && `:${url.port}`}`;

/** A pattern as a parsed URL would spell it: the host in lower case, no default port, and the rest escaped. */
function asInUrls(pattern: string): string {
  const [, start = "", rest = ""] = /^([^/]*:\/\/[^/?]*)?(.*)$/s.exec(pattern) ?? [];
  const url = start.includes("*") ? null : URL.parse(start);
  return (url ? originOf(url) : start.toLowerCase()) + rest.toWellFormed().replace(/[^!-~]+/g, encodeURI);
}

const unescaped = (href: string) =>
  href.replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
