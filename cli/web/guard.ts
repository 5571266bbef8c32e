import { randomBytes, timingSafeEqual } from "node:crypto";
import { isIP } from "node:net";
import { hostname } from "node:os";
import type { Context, MiddlewareHandler } from "hono";
import { getCookie, setCookie } from "hono/cookie";
import { KEY_HEADER } from "../../dashboard/web/api.ts";

const NO_TOKEN = "This page needs its token. Open the address that `brood web` printed, and then this one again.\n";

const newSecret = () => randomBytes(24).toString("base64url");

/**
 * Who may use the page. Its secrets are in this process's memory alone.
 *
 * A browser trades the token for two others, and needs both. A cookie alone would not do: the browser also sends it to
 * every other port of this machine, such as that of a server which an agent has started. The key stays with the port.
 */
export class Guard {
  readonly token = newSecret();
  readonly #cookie = newSecret();
  readonly #key = newSecret();
  readonly #host: string;

  constructor(host: string) {
    this.#host = host.toLowerCase();
  }

  /** Another site can point a name of its own at this machine, or have a browser send a request here. */
  readonly checkAddress: MiddlewareHandler = async (c, next) => {
    const { host = "", origin } = c.req.header();
    if (!this.#isOwnName(URL.parse(`http://${host}`)?.hostname))
      return c.text("This page is not served under that host name. `brood web --host` takes the name.\n", 403);
    if (origin !== undefined && origin !== `http://${host}`) return c.text("This page serves no other site.\n", 403);
    return next();
  };

  /** For the page's own files, which hold nothing of any run. */
  checkVisitor(port: number): MiddlewareHandler {
    const name = `brood-${port}`;
    return async (c, next) => {
      if (this.keyFor(c)) setCookie(c, name, this.#cookie, { httpOnly: true, sameSite: "Lax" });
      else if (!matches(getCookie(c, name), this.#cookie)) return c.text(NO_TOKEN, 401);
      return next();
    };
  }

  readonly checkKey: MiddlewareHandler = async (c, next) =>
    matches(c.req.header(KEY_HEADER), this.#key) ? next() : c.text(NO_TOKEN, 401);

  /** Only a request with the token gets the key. */
  keyFor(c: Context): string | undefined {
    return matches(c.req.query("token"), this.token) ? this.#key : undefined;
  }

  #isOwnName(name = ""): boolean {
    const bare = name.replace(/^\[(.*)\]$/, "$1");
    if (["localhost", "127.0.0.1", "::1", this.#host].includes(bare)) return true;
    return isEveryAddress(this.#host) && (isIP(bare) > 0 || bare === hostname().toLowerCase());
  }
}

export const isEveryAddress = (host: string) => host === "0.0.0.0" || host === "::";

function matches(given: string | undefined, secret: string): boolean {
  const [a, b] = [Buffer.from(given ?? ""), Buffer.from(secret)];
  return a.length === b.length && timingSafeEqual(a, b);
}
