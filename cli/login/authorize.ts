import { randomUUID } from "node:crypto";
import {
  type AuthorizationServerMetadata,
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type FetchLike,
  LATEST_PROTOCOL_VERSION,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import manifest from "../../package.json" with { type: "json" };
import { isRecord } from "../../protocol/arguments.ts";
import { type Grant, type Login, tokensOf } from "../../protocol/mcp-login.ts";
import type { OAuthSettings, RemoteServer } from "../../protocol/mcp-server.ts";
import { clipLine } from "../../system/text/clip.ts";
import { print, tell } from "../output/print.ts";
import { openCallback } from "./callback.ts";

const REQUEST_MS = 30_000;
const SECURE = /^(https:|http:\/\/(localhost|127\.0\.0\.1|\[::1\])[:/])/;

const fetchFn: FetchLike = (url, init) => fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_MS) });

/** Takes the person through OAuth's flow with a code. Nothing is stored here, so a failure spoils no earlier login. */
export async function authorize(server: RemoteServer & { oauth: OAuthSettings }, { wanted }: Login): Promise<Grant> {
  const { oauth } = server;
  const challenge = await challengeOf(server);
  const scope = oauth.scopes ?? computeScopeUnion(oauth.scope, challenge.scope, wanted?.scope);
  const resourceMetadataUrl =
    challenge.resourceMetadataUrl ?? URL.parse(wanted?.resourceMetadataUrl ?? "") ?? undefined;
  const options = { serverUrl: server.url, scope, resourceMetadataUrl, fetchFn };

  const state = randomUUID();
  let discovery = oauth.authServerMetadataUrl ? await discoveryAt(oauth.authServerMetadataUrl) : undefined;
  const callback = await openCallback(oauth, state);
  let client: OAuthClientInformationMixed | undefined = oauth.clientId
    ? { client_id: oauth.clientId, client_secret: oauth.clientSecret }
    : undefined;
  let tokens: OAuthTokens | undefined;
  let resource: string | undefined;
  let verifier = "";
  const provider: OAuthClientProvider = {
    redirectUrl: callback.url,
    clientMetadata: {
      client_name: oauth.clientName ?? "Brood",
      redirect_uris: [callback.url],
      response_types: ["code"],
      // With this the SDK adds the scope offline_access, which is not for a list that the user has closed.
      ...(!oauth.scopes && { grant_types: ["authorization_code", "refresh_token"] }),
      token_endpoint_auth_method: "none",
    },
    state: () => state,
    tokens: () => undefined,
    clientInformation: () => client,
    codeVerifier: () => verifier,
    discoveryState: () => discovery,
    saveTokens(given) {
      tokens = given;
    },
    saveClientInformation(given) {
      client = given;
    },
    saveCodeVerifier(given) {
      verifier = given;
    },
    saveDiscoveryState(given) {
      discovery = given;
    },
    saveResourceUrl(given) {
      resource = given;
    },
    redirectToAuthorization: showAddress,
  };

  try {
    await auth(provider, options).catch((error: unknown) => {
      if (client || !discovery) throw error;
      const advice = "If the server offers OAuth, register a client with it, and give its id as oauth.clientId.";
      throw new Error(`Brood could not register there. ${advice}\n${clipLine(String(error), 300)}`);
    });
    const answer = await callback.answer();
    const authorizationCode = answer.get("code");
    if (!authorizationCode) {
      const reason = [answer.get("error"), answer.get("error_description")].filter(Boolean).join(": ");
      throw new Error(`The server gave no access (${clipLine(reason, 300) || "it did not say why"}).`);
    }
    await auth(provider, { ...options, authorizationCode, iss: answer.get("iss") ?? undefined });
  } finally {
    callback.close();
  }
  if (!tokens || !client || !discovery) throw new Error("The server gave no token.");
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = discovery;
  return { ...tokensOf(tokens), scope: tokens.scope ?? scope, issuer, metadata, client, resource };
}

async function showAddress({ href }: URL): Promise<void> {
  if (!SECURE.test(href)) throw new Error("The address of its login page does not start with https://.");
  tell("Open this address in a browser, and allow the access:");
  await print(href);
  tell("A browser on another machine ends at a page that does not load. Paste that page's address here.");
}

/** A server says in its refusal where to log in, and for which scopes. */
async function challengeOf({ url, headers, isSse }: RemoteServer) {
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

async function discoveryAt(url: string): Promise<OAuthDiscoveryState> {
  if (!SECURE.test(url)) throw new Error("oauth.authServerMetadataUrl must start with https://.");
  const metadata: unknown = await (await fetchFn(url)).json().catch(() => undefined);
  const needed = ["issuer", "authorization_endpoint", "token_endpoint", "response_types_supported"];
  if (!isRecord(metadata) || needed.some((key) => !metadata[key]))
    throw new Error(`${url} must give JSON with ${needed.join(", ")}.`);
  return {
    authorizationServerUrl: String(metadata.issuer),
    authorizationServerMetadata: metadata as AuthorizationServerMetadata,
  };
}
