import { dirname } from "node:path";
import {
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  OAuthError,
  refreshAuthorization,
} from "@modelcontextprotocol/client";
import { changeLogin, type Grant, readLogin, tokensOf, withLoginTokens } from "../../protocol/mcp-login.ts";
import type { RemoteServer } from "../../protocol/mcp-server.ts";
import type { Secrets } from "../../protocol/secrets.ts";
import { messageOf } from "../../system/errors.ts";
import { quoteWord } from "../../system/text/shell-word.ts";
import { webFetch } from "../../system/web-fetch.ts";

const RENEW_MS = 15_000;
/** After these, a refresh token will never work again. */
const FINAL = ["invalid_grant", "invalid_client", "unauthorized_client"];

/** Only the person can fix this, by logging in or changing a header. */
export class AccessRefused extends Error {}

/** Sends the token of `brood login` with one server's requests, and renews it. */
export class Authorization {
  /** Of the latest request. The older transport passes on only the words of an error. */
  refusal?: AccessRefused;
  /** A worker that ends during a renewal would lose the one valid refresh token. */
  renewal?: Promise<unknown>;
  readonly #name: string;
  readonly #server: RemoteServer;
  readonly #secrets: Secrets;

  /** Each token that it comes across is added to `secrets`. */
  constructor(name: string, server: RemoteServer, secrets: Secrets) {
    this.#name = name;
    this.#server = server;
    this.#secrets = secrets;
  }

  /** The SDK follows no redirect to another origin, so the token goes only to this server. */
  around(next: FetchLike): FetchLike {
    return async (url, init) => {
      const send = (grant: Grant | undefined) => {
        const headers = new Headers(init?.headers);
        if (grant) headers.set("authorization", `Bearer ${grant.accessToken}`);
        return next(url, { ...init, headers });
      };
      const file = this.#server.oauth?.file;
      // Read each time, since another worker may have renewed it, or the person logged in.
      let grant = file ? this.#noted(file, readLogin(file).grant) : undefined;
      const isExpired = (grant?.expiresAt ?? Number.POSITIVE_INFINITY) < Date.now();
      if (file && grant && isExpired) grant = await this.#renew(file, grant);
      let response = await send(grant);
      if (response.status === 401 && file && grant && !isExpired) {
        grant = await this.#renew(file, grant);
        if (grant) {
          await response.body?.cancel();
          response = await send(grant);
        }
      }
      this.refusal = await this.#refusalIn(response);
      if (!this.refusal) return response;
      await response.body?.cancel();
      throw this.refusal;
    };
  }

  async #refusalIn(response: Response): Promise<AccessRefused | undefined> {
    const { status } = response;
    if (status !== 401 && status !== 403) return undefined;
    const { error, scope, resourceMetadataUrl } = extractWWWAuthenticateParams(response);
    if (status === 403 && error !== "insufficient_scope") return undefined;
    const { oauth } = this.#server;
    if (!oauth)
      return new AccessRefused(
        `It refused its Authorization header (${status}). Fix that, or remove it and run ${this.#command}.`,
      );
    if (scope) {
      await changeLogin(oauth.file, (login) => ({
        ...login,
        wanted: {
          scope: computeScopeUnion(login.wanted?.scope, login.grant?.scope, scope),
          resourceMetadataUrl: resourceMetadataUrl?.href,
        },
      }));
    }
    const want = status === 401 ? "you to log in" : "more access than your login gives";
    return new AccessRefused(`It wants ${want} (${status}). Run ${this.#command}.`);
  }

  get #command(): string {
    return `\`brood login ${quoteWord(this.#name)}\``;
  }

  /** Undefined when the login is over. */
  async #renew(file: string, stale: Grant): Promise<Grant | undefined> {
    const renewal = changeLogin(file, async (login) => {
      if (login.grant?.accessToken !== stale.accessToken) return login;
      return { ...login, grant: await this.#renewed(login.grant) };
    });
    this.renewal = renewal.catch(() => {});
    return this.#noted(file, (await renewal).grant);
  }

  async #renewed(grant: Grant): Promise<Grant | undefined> {
    const { issuer, metadata, client, refreshToken, resource } = grant;
    if (!refreshToken) return undefined;
    let status = 0;
    const fetchFn: FetchLike = async (url, init) => {
      const response = await webFetch(url, { ...init, signal: AbortSignal.timeout(RENEW_MS) });
      status = response.status;
      return response;
    };
    try {
      const request = { metadata, clientInformation: client, refreshToken, resource, fetchFn };
      return { ...grant, ...tokensOf(await refreshAuthorization(issuer, request)) };
    } catch (error) {
      if (error instanceof OAuthError && FINAL.includes(error.code)) return undefined;
      // The rest of its answer might quote a token.
      const reason = error instanceof OAuthError ? `HTTP ${status}, ${error.code}` : messageOf(error);
      const message = `The login could not be renewed at ${issuer} (${reason}).`;
      if (![400, 401, 403].includes(status)) throw new Error(message);
      // The tokens stay, since such an answer does not say that they are of no more use.
      this.refusal = new AccessRefused(`${message} Run ${this.#command}.`);
      throw this.refusal;
    }
  }

  #noted(file: string, grant: Grant | undefined): Grant | undefined {
    withLoginTokens(this.#secrets, dirname(file));
    return grant;
  }
}
