import { hash, randomUUID } from "node:crypto";
import { serve } from "../../support/mcp-http.ts";

const json = (body, status = 200, headers = {}) => Response.json(body, { status, headers });

/**
 * An MCP server behind OAuth, on both transports. As strict servers do, it takes each refresh token once. Its one tool
 * says which token it was called with.
 */
export async function deskServer() {
  const desk = { url: "", token: undefined, refresh: undefined, renewals: 0, isDown: false, asked: undefined };
  let events: ReadableStreamDefaultController;
  const issue = () => {
    [desk.token, desk.refresh] = [`at-${randomUUID()}`, `rt-${randomUUID()}`];
    return json({ access_token: desk.token, refresh_token: desk.refresh, token_type: "Bearer", expires_in: 3600 });
  };
  const routes = {
    "/.well-known/oauth-authorization-server": () =>
      json({
        issuer: desk.url,
        authorization_endpoint: `${desk.url}/authorize`,
        token_endpoint: `${desk.url}/token`,
        registration_endpoint: `${desk.url}/register`,
        response_types_supported: ["code"],
      }),
    "/register": async (request) => json({ ...(await request.json()), client_id: "registered" }),
    "/authorize"(request) {
      desk.asked = Object.fromEntries(new URL(request.url).searchParams);
      return Response.redirect(`${desk.asked.redirect_uri}?code=the-code&state=${desk.asked.state}`);
    },
    async "/token"(request) {
      const { code, code_verifier, refresh_token } = Object.fromEntries(await request.formData());
      if (desk.isDown) return new Response("Down", { status: 503 });
      if (code === "the-code" && hash("sha256", code_verifier, "base64url") === desk.asked.code_challenge)
        return issue();
      desk.renewals++;
      return refresh_token === desk.refresh ? issue() : json({ error: "invalid_grant" }, 400);
    },
    "/mcp": guarded(async (request) => {
      if (request.method !== "POST") return new Response(null, { status: 405 });
      const answer = answerTo(await request.json());
      return answer ? json(answer) : new Response(null, { status: 202 });
    }),
    "/sse": guarded(() => {
      const start = (controller) => {
        events = controller;
        events.enqueue(Buffer.from("event: endpoint\ndata: /messages\n\n"));
      };
      return new Response(new ReadableStream({ start }), { headers: { "content-type": "text/event-stream" } });
    }),
    "/messages": guarded(async (request) => {
      const answer = answerTo(await request.json());
      if (answer) events.enqueue(Buffer.from(`data: ${JSON.stringify(answer)}\n\n`));
      return new Response(null, { status: 202 });
    }),
  };

  function guarded(handle) {
    return (request) =>
      desk.token && request.headers.get("authorization") === `Bearer ${desk.token}`
        ? handle(request)
        : json({}, 401, { "www-authenticate": "Bearer" });
  }

  function answerTo({ id, method }) {
    const result = {
      initialize: {
        protocolVersion: "2025-06-18",
        capabilities: { tools: {} },
        serverInfo: { name: "d", version: "1" },
      },
      "tools/list": { tools: [{ name: "whoami", inputSchema: { type: "object" } }] },
      "tools/call": { content: [{ type: "text", text: `You are ${desk.token}` }] },
    }[method];
    return result && { jsonrpc: "2.0", id, result };
  }

  desk.url = await serve((request) => routes[new URL(request.url).pathname]?.(request) ?? json({}, 404));
  return desk;
}
