import type { LookupAddress } from "node:dns";
import { lookup } from "node:dns/promises";
import { isIP } from "node:net";
import { hostOf, isPlainlyHost } from "../../../protocol/rules/host-pattern.ts";
import { urlAction } from "../../../protocol/rules/url-action.ts";
import { judgeActions, lifts, parseSet } from "../../../protocol/rules/verdict.ts";
import { blankedNameIn, type Secrets, secretsIn } from "../../../protocol/secrets.ts";
import { proxyFor } from "../../../system/proxy.ts";
import { clipLine } from "../../../system/text/clip.ts";
import type { CallContext } from "../tool.ts";
import { kindOf } from "./addresses.ts";

const MAX_URL_LENGTH = 8192;

export function parseUrl(written: string, secrets: Secrets, base?: URL): URL {
  const url = URL.parse(written, base?.href);
  if (!url || !/^https?:$/.test(url.protocol))
    throw new Error(`${JSON.stringify(clipLine(written, 200))} is not a URL that starts with http:// or https://.`);
  if (url.href.length > MAX_URL_LENGTH) throw new Error(`The URL is over the limit of ${MAX_URL_LENGTH} characters.`);
  if (url.username || url.password) throw new Error("The URL holds a user name or a password, and fetch sends none.");
  const spellings = `${written} ${new URLSearchParams(`_=${written.replace(/[&+]/g, encodeURIComponent)}`).get("_")}`;
  const secret = secretsIn(spellings, secrets)[0]?.[0] ?? blankedNameIn(spellings, secrets);
  if (secret) throw new Error(`The URL holds the secret ${secret}, or its placeholder, and fetch sends none.`);
  url.hash = "";
  return url;
}

export function checkSandbox(url: URL, hosts: string[] | undefined): void {
  if (hosts?.every((host) => !isPlainlyHost(host, url)))
    throw new Error(
      `The sandbox does not allow ${url.host}. Hosts that can be reached: ${hosts.join(", ") || "none"}.`,
    );
}

/** None for a name that only the proxy can resolve. */
export async function addressesOf(url: URL): Promise<LookupAddress[]> {
  const host = url.hostname.replace(/^\[|\]$/g, "");
  const family = isIP(host);
  if (family) return [{ address: host, family }];
  try {
    return await lookup(host, { all: true });
  } catch (error) {
    if (proxyFor(url)) return [];
    throw new Error(`The host ${host} was not found (${(error as NodeJS.ErrnoException).code}).`);
  }
}

/** Why a person must be asked before a request goes to these addresses, if one must. Throws for one that is refused. */
export function questionOn(url: URL, addresses: string[], { rules }: Pick<CallContext, "rules">): string | undefined {
  const described = (address: string) => (url.hostname.includes(address) ? address : `${url.hostname} (${address})`);
  const among = (...kinds: string[]) => addresses.find((address) => kinds.includes(kindOf(address)));
  const refused = among("link-local", "reserved");
  if (refused) throw new Error(`${described(refused)} is a ${kindOf(refused)} address, which fetch never reaches.`);

  // The rules have judged the name. One on an address also holds for every name that leads there.
  const sets = rules.map(parseSet);
  const others = [...addresses, ...(among("loopback") ? ["localhost"] : [])].flatMap(
    (host) => URL.parse(`${url.protocol}//${isIP(host) === 6 ? `[${host}]` : host}:${url.port}`) ?? [],
  );
  const [named, resolved] = [judgeActions(sets, [urlAction(url)]), judgeActions(sets, [urlAction(url, others)])];
  if (resolved.verdict === "deny") throw new Error(`This call is denied. ${resolved.reason}`);
  if (resolved.verdict === "ask" && named.verdict === "allow") return resolved.reason;

  const inside = among("private");
  const own = sets.flatMap(({ origin, allow }) => (origin === "built in" ? allow : []));
  if (!inside || own.some((rule) => lifts(rule, urlAction(url)))) return undefined;
  return `${described(inside)} is on a private network. The rule fetch(domain:${hostOf(url)}) under allow, in your own settings, would let it through.`;
}
