import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { changeLogin, readLogin, withLoginTokens } from "../../../protocol/mcp-login.ts";
import { Connection } from "../../../worker/mcp/connection.ts";
import { toolsOf } from "../../../worker/mcp/tools.ts";
import { serve } from "../../support/mcp-http.ts";

const said = (text) => [{ type: "text", text }];

/** A server with these tools, which answers each call with `answer(arguments)`. */
const serving = (tools, answer) =>
  serve(async (request) => {
    if (request.method !== "POST") return new Response(null, { status: 405 });
    const { id, method, params } = await request.json();
    if (id === undefined) return new Response(null, { status: 202 });
    const start = {
      protocolVersion: "2025-06-18",
      capabilities: { tools: {} },
      serverInfo: { name: "s", version: "1" },
    };
    const result = { initialize: start, "tools/list": { tools } }[method] ?? answer(params.arguments);
    return Response.json({ jsonrpc: "2.0", id, result });
  });

async function toolsAt(url, oauth) {
  const settings = { url, headers: {}, oauth, exposure: "direct" };
  const connection = new Connection("s", settings, { secrets: {} });
  onTestFinished(() => connection.close());
  const tools = toolsOf({ name: "s", settings }, await connection.list(), connection.use.bind(connection));
  return tools.map((tool) => ({
    ...tool,
    call: (args = {}) => tool.execute(args, { signal: AbortSignal.timeout(9000) }),
  }));
}

const outputSchema = { type: "object", properties: { n: { type: "number" } } };

test.for([
  [{ outputSchema }, { content: said("made"), structuredContent: { n: 1 } }, /^made\n\{"n":1\}$/],
  [
    { outputSchema },
    { content: said("made"), structuredContent: { n: null } },
    /^made\n.*does not fit.*\n\{"n":null\}$/,
  ],
  [{ outputSchema }, { content: said("made") }, /^made\n.*no structured content/],
  [
    { outputSchema: { properties: { a: { $ref: "#/no" } } } },
    { content: said("made"), structuredContent: {} },
    /^made\n/,
  ],
  [{}, { content: [...said("made"), { type: "video" }] }, /^made\n\[Left out: .*video\]$/],
  [{ description: null }, { content: said("made"), structuredContent: null, isError: null }, /^made$/],
])("a tool with %j that gives %j has succeeded", async ([declared, result, text]) => {
  const [tool] = await toolsAt(await serving([{ name: "a", inputSchema: {}, ...declared }], () => result));
  expect(await tool.call()).toEqual({ text: expect.stringMatching(text) });
});

test("a parameter whose name an API refuses is renamed, and reaches the server under its own", async () => {
  const names = ["$filter", "filter[id]", "filter_id_", "a.b"];
  const properties = Object.fromEntries(names.map((name) => [name, {}]));
  const inputSchema = { properties, anyOf: [{ required: ["$filter"] }] };
  const url = await serving([{ name: "a", inputSchema }], (args) => ({ content: said(Object.keys(args).join()) }));
  const [{ parameters, call }] = await toolsAt(url);
  expect([Object.keys(parameters.properties), parameters.anyOf]).toEqual([
    ["_filter", expect.stringMatching(/^filter_id__\w{8}$/), "filter_id_", "a.b"],
    [{ required: ["_filter"] }],
  ]);
  expect((await call(parameters.properties)).text).toBe(names.join());
});

test("a remote server is reached through the proxy", async () => {
  const proxy = await serving([{ name: "a" }], () => ({ content: said("by proxy") }));
  onTestFinished(() => vi.unstubAllEnvs());
  for (const name of ["no_proxy", "NO_PROXY", "npm_config_no_proxy"]) vi.stubEnv(name, "");
  for (const name of ["http_proxy", "npm_config_http_proxy"]) vi.stubEnv(name, proxy);
  const [tool] = await toolsAt("http://far.test/mcp");
  expect((await tool.call()).text).toBe("by proxy");
});

async function loginWith(grant) {
  const folder = mkdtempSync(join(tmpdir(), "brood-logins-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const file = join(folder, "a.json");
  await changeLogin(file, () => ({ grant }));
  return { folder, file };
}

test.for([
  [401, "Unauthorized"],
  [400, '{"error":"invalid_request"}'],
])("a renewal that gets %i %s says to log in", async ([status, body]) => {
  const issuer = await serve(({ url }) => new Response(body, { status: url.endsWith("/token") ? status : 401 }));
  const { file } = await loginWith({ accessToken: "old", refreshToken: "kept", issuer, client: { client_id: "c" } });
  await expect(toolsAt(`${issuer}/mcp`, { file })).rejects.toThrow("Run `brood login s`");
  expect(readLogin(file).grant.refreshToken).toBe("kept");
});

test("a token that another process has renewed is a secret, and the old one stays one", async () => {
  const { folder, file } = await loginWith({ accessToken: "token-one" });
  const secrets = withLoginTokens({}, folder);
  await changeLogin(file, () => ({ grant: { accessToken: "token-two" } }));
  expect(Object.values(withLoginTokens(secrets, folder))).toEqual(["token-one", "token-two"]);
});
