import type { Action } from "./action.ts";
import { domainIn, hostOf, isPlainlyHost, matchesHost } from "./host-pattern.ts";
import { matchesWildcard } from "./wildcard.ts";

/** A request is guarded under its own host and under each of `others` that lead there, and is allowed by its own alone. */
export function urlAction(url: URL, others: URL[] = []): Action {
  const href = `${url.protocol}//${hostOf(url)}${url.port && `:${url.port}`}${url.pathname}${url.search}`;
  const isUrl = (pattern: string, written = href) => matchesWildcard(pattern, written) || `${pattern}/` === written;
  return {
    tool: "fetch",
    label: `a request to ${url.host}`,
    matches(pattern) {
      const domain = domainIn(pattern);
      const isMatch =
        domain === undefined
          ? [href, unescaped(href)].some((spelling) => isUrl(pattern, spelling))
          : [url, ...others].some((each) => matchesHost(domain, each));
      return isMatch ? "yes" : "no";
    },
    isPlainly(pattern) {
      const domain = domainIn(pattern);
      return domain === undefined ? isUrl(pattern) : isPlainlyHost(domain, url);
    },
  };
}

const unescaped = (href: string) =>
  href.replace(/%([\da-f]{2})/gi, (_, code) => String.fromCharCode(Number.parseInt(code, 16)));
