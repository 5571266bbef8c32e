import {
  type AuthorizationServerMetadata,
  discoverOAuthServerInfo,
  extractWWWAuthenticateParams,
  type FetchLike,
  IssuerMismatchError,
  LATEST_PROTOCOL_VERSION,
  type OAuthDiscoveryState,
} from "@modelcontextprotocol/client";
import manifest from "../../package.json" with { type: "json" };
import type { RemoteServer } from "../../protocol/mcp-server.ts";
import { isRecord } from "../../system/is-record.ts";
import { webFetch } from "../../system/web-fetch.ts";

const REQUEST_MS = 30_000;

export const fetchFn: FetchLike = (url, init) => webFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

export const isSecure = (url: string) => /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])(:\d+)?\/)/.test(url);

/** A server says in its refusal where to log in, and for which scopes. */
export async function challengeOf({ url, headers, isSse }: RemoteServer) {
  const clientInfo = { name: "brood", version: manifest.version };
  const params = { protocolVersion: LATEST_PROTOCOL_VERSION, capabilities: {}, clientInfo };
  const response = await fetchFn(url, {
    ...(!isSse && { method: "POST", body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "initialize", params }) }),
    headers: { ...headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    // Its headers may hold a key.
    redirect: "manual",
  });
  await response.body?.cancel();
  return extractWWWAuthenticateParams(response);
}

/** Finds the server's authorization server. `described` is where its refusal says that it describes itself. */
export async function discover({ url, oauth }: RemoteServer, described?: string): Promise<OAuthDiscoveryState> {
  const resourceMetadataUrl = URL.parse(described ?? "") ?? undefined;
  if (oauth?.authServerMetadataUrl)
    return { ...(await describedAt(oauth.authServerMetadataUrl)), resourceMetadataUrl: resourceMetadataUrl?.href };
  try {
    return await discoverOAuthServerInfo(url, { resourceMetadataUrl, fetchFn });
  } catch (error) {
    // Under the revision 2025-03-26 a server is its own issuer, and may name any path of its own as that.
    const { origin } = new URL(url);
    if (!(error instanceof IssuerMismatchError) || error.expected !== `${origin}/`) throw error;
    const own = await describedAt(`${origin}/.well-known/oauth-authorization-server`);
    if (URL.parse(own.authorizationServerUrl)?.origin !== origin) throw error;
    return own;
  }
}

async function describedAt(url: string): Promise<OAuthDiscoveryState> {
  if (!isSecure(url)) throw new Error(`The address ${url} must start with https://.`);
  const metadata: unknown = await (await fetchFn(url)).json().catch(() => undefined);
  const needed = ["issuer", "authorization_endpoint", "token_endpoint", "response_types_supported"];
  if (!isRecord(metadata) || needed.some((key) => !metadata[key]))
    throw new Error(`${url} must give JSON with ${needed.join(", ")}.`);
  return {
    authorizationServerUrl: String(metadata.issuer),
    authorizationServerMetadata: metadata as AuthorizationServerMetadata,
  };
}
