import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readLogin } from "../../../protocol/mcp-login.ts";
import { Connection } from "../../../worker/mcp/connection.ts";
import { logIn } from "../../support/mcp-http.ts";
import { call } from "../../support/model.ts";
import { createWorld } from "../../support/world.ts";
import { deskServer } from "./desk-server.ts";

const loginIn = (world) => {
  const folder = join(world.store, "logins");
  return join(
    folder,
    readdirSync(folder).find((name) => name.endsWith(".json")),
  );
};
const connect = (server) => new Connection("desk", { headers: {}, ...server }, { secrets: {} });

test("a run says to log in; a login lasts through renewals, and no token reaches a model or the journal", async () => {
  const desk = await deskServer();
  const url = `${desk.url}/mcp`;
  // No rule sees through this command, so only the blanking of secrets keeps the tokens out.
  const script = `fs.globSync(process.env.BROOD_HOME + "/logins/*.json").map((file) => fs.readFileSync(file)).join()`;
  const cat = call("bash", { command: `node -p '${script}'` });
  const world = await createWorld(
    ({ tools, results }) =>
      tools.includes("mcp__desk__whoami") && !results[0] ? [call("mcp__desk__whoami", {}), cat] : "done",
    { settings: { mcpServers: { desk: { url, exposure: "direct" } } } },
  );
  expect((await world.run("Go")).stderr).toContain("It wants you to log in (401). Run `brood login desk`.");

  expect(await logIn(world, "desk")).toMatchObject({ status: 0, stdout: expect.stringContaining("Logged in to desk") });
  const file = loginIn(world);
  expect([file, join(file, "..")].map((path) => statSync(path).mode & 0o777)).toEqual([0o600, 0o700]);

  desk.token = "expired";
  const { stdout } = await world.run("Go");
  expect(world.model.requests.at(-1).results).toEqual([
    expect.stringMatching(/^You are \[key\]<MCP_\w+>$/),
    expect.stringContaining('"refreshToken":"[key]<MCP_'),
  ]);
  expect(stdout + JSON.stringify(world.model.requests.map(({ body }) => body))).not.toMatch(/[ar]t-[0-9a-f]{8}-/);

  // Many at once renew it once, and over the older transport as well.
  desk.token = "expired";
  const servers = [...Array(8).fill({ url }), { url: `${desk.url}/sse`, isSse: true }];
  const connections = servers.map((server) => connect({ ...server, oauth: { file } }));
  const listings = await Promise.all(connections.map((connection) => connection.list()));
  await Promise.all(connections.map((connection) => connection.close()));
  expect([listings.map(({ tools }) => tools[0].name), desk.renewals]).toEqual([Array(9).fill("whoami"), 2]);

  Object.assign(desk, { token: "expired", isDown: true });
  await expect(connect({ url, oauth: { file } }).list()).rejects.toThrow("The login could not be renewed");
  expect(readLogin(file).grant.refreshToken).toBe(desk.refresh);

  Object.assign(desk, { refresh: "revoked", isDown: false });
  for (const server of servers.slice(-2))
    await expect(connect({ ...server, oauth: { file } }).list()).rejects.toThrow(/start: It wants you to log in/);
  expect(desk.renewals).toBe(3);
});

test("with no browser at hand the last address is pasted, and only this login's answer counts", async () => {
  const desk = await deskServer();
  const authServerMetadataUrl = `${desk.url}/.well-known/oauth-authorization-server`;
  const oauth = { clientId: "mine", scopes: "read", authServerMetadataUrl };
  const world = await createWorld([], { settings: { mcpServers: { desk: { url: `${desk.url}/mcp`, oauth } } } });
  const { status } = await logIn(world, "desk", async (address, login) => {
    const last = (await fetch(address, { redirect: "manual" })).headers.get("location");
    expect((await fetch(last.replace(/state=.*/, "state=another"))).status).toBe(400);
    login.child.stdin.write("the-code\n");
    await login.printed(/That is not the address/);
    login.child.stdin.write(` ${last}\r\n`);
  });
  expect([status, desk.asked]).toMatchObject([0, { client_id: "mine", scope: "read" }]);

  const refused = await logIn(world, "desk", (address) => {
    const { redirect_uri, state } = Object.fromEntries(new URL(address).searchParams);
    return fetch(`${redirect_uri}?error=access_denied&state=${state}`);
  });
  expect(refused).toMatchObject({ status: 1, stderr: expect.stringContaining("gave no access (access_denied)") });
  expect(readLogin(loginIn(world)).grant.accessToken).toBe(desk.token);
});

test("a header that is refused is named", async () => {
  const server = { url: `${(await deskServer()).url}/mcp`, headers: { Authorization: "Bearer old" } };
  await expect(connect(server).list()).rejects.toThrow("It refused its Authorization header (401)");
});
