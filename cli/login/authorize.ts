import { randomUUID } from "node:crypto";
import {
  auth,
  computeScopeUnion,
  type OAuthClientInformationMixed,
  type OAuthClientProvider,
  type OAuthTokens,
} from "@modelcontextprotocol/client";
import { type Grant, type Login, tokensOf } from "../../protocol/mcp-login.ts";
import type { OAuthSettings, RemoteServer } from "../../protocol/mcp-server.ts";
import { messageOf } from "../../system/errors.ts";
import { clipLine } from "../../system/text/clip.ts";
import { print, tell } from "../output/print.ts";
import { openCallback } from "./callback.ts";
import { challengeOf, discover, fetchFn, isSecure } from "./discover.ts";

/** Takes the person through OAuth's flow with a code. Nothing is stored here, so a failure spoils no earlier login. */
export async function authorize(server: RemoteServer & { oauth: OAuthSettings }, { wanted }: Login): Promise<Grant> {
  const { oauth } = server;
  const challenge = await challengeOf(server);
  const discovery = await discover(server, challenge.resourceMetadataUrl?.href ?? wanted?.resourceMetadataUrl);
  const servers =
    computeScopeUnion(challenge.scope, wanted?.scope) ?? discovery.resourceMetadata?.scopes_supported?.join(" ");
  const scope = oauth.scopes ?? computeScopeUnion(oauth.scope, servers);
  const options = { serverUrl: server.url, scope, fetchFn };

  const state = randomUUID();
  const callback = await openCallback(oauth, state);
  let client: OAuthClientInformationMixed | undefined = oauth.clientId
    ? { client_id: oauth.clientId, client_secret: oauth.clientSecret }
    : undefined;
  let isRegistering = false;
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
    codeVerifier: () => verifier,
    discoveryState: () => discovery,
    clientInformation() {
      isRegistering = !client;
      return client;
    },
    saveClientInformation(given) {
      isRegistering = false;
      client = given;
    },
    saveTokens(given) {
      tokens = given;
    },
    saveCodeVerifier(given) {
      verifier = given;
    },
    saveResourceUrl(given) {
      resource = given;
    },
    redirectToAuthorization: showAddress,
  };

  try {
    await auth(provider, options);
    const answer = await callback.answer();
    await auth(provider, { ...options, authorizationCode: codeIn(answer), iss: answer.get("iss") ?? undefined });
  } catch (error) {
    if (!isRegistering) throw error;
    throw new Error(
      `Brood could not register there (${clipLine(messageOf(error), 300)}).\n` +
        "If the server offers OAuth, register a client with it, and give its id as oauth.clientId.",
    );
  } finally {
    callback.close();
  }
  if (!tokens || !client) throw new Error("The server gave no token.");
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata } = discovery;
  return { ...tokensOf(tokens), scope: tokens.scope ?? scope, issuer, metadata, client, resource };
}

async function showAddress({ href }: URL): Promise<void> {
  if (!isSecure(href)) throw new Error("The address of its login page does not start with https://.");
  tell("Open this address in a browser, and allow the access:");
  await print(href);
  tell("A browser on another machine ends at a page that does not load. Paste that page's address here.");
}

function codeIn(answer: URLSearchParams): string {
  const code = answer.get("code");
  if (code) return code;
  const reason = [answer.get("error"), answer.get("error_description")].filter(Boolean).join(": ");
  throw new Error(`The server gave no access (${clipLine(reason, 300) || "it did not say why"}).`);
}
