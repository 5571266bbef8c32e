import { expect, test } from "vitest";
import { logIn } from "../support/mcp-http.ts";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const PASSING = `
  initialize tools_call sse-retry
  auth/metadata-default auth/metadata-var1 auth/metadata-var2 auth/metadata-var3 auth/basic-cimd
  auth/scope-from-www-authenticate auth/scope-from-scopes-supported auth/scope-omitted-when-undefined
  auth/scope-step-up auth/scope-retry-limit auth/pre-registration auth/resource-mismatch
  auth/token-endpoint-auth-basic auth/token-endpoint-auth-post auth/token-endpoint-auth-none
  auth/2025-03-26-oauth-metadata-backcompat auth/2025-03-26-oauth-endpoint-fallback
  auth/offline-access-scope auth/offline-access-not-supported
`
  .trim()
  .split(/\s+/);
/** docs/mcp.md says why. */
const NOT_APPLYING = [
  "elicitation-sep1034-client-defaults",
  "auth/client-credentials-jwt",
  "auth/client-credentials-basic",
  "auth/cross-app-access-complete-flow",
];
/** The id that the scenario expects of a client whose description is published. Nothing asks for it. */
const PUBLISHED = { "auth/basic-cimd": { clientId: "https://conformance-test.local/client-metadata.json" } };
const MAX_LOGINS = 2;

/** The suite takes this for the client. It hands the server's address to the test, which plays the user. */
const RELAY = `echo "$1 $MCP_CONFORMANCE_CONTEXT" > address.new; mv address.new address
until [ -e done ]; do sleep 0.05; done`;

const callFirstTool = ({ tools, results }) => {
  const name = tools.find((name) => name.startsWith("mcp__"));
  return name && results.length === 0 ? call(name, name.endsWith("add_numbers") ? { a: 2, b: 3 } : {}) : "done";
};

test("every scenario for a client is accounted for", async () => {
  const { stdout } = await (await createWorld()).spawn(["conformance", "list", "--client"]).exited;
  const scenarios = Array.from(stdout.matchAll(/^ +- (\S+)/gm), ([, name]) => name);
  expect(scenarios.sort()).toEqual([...PASSING, ...NOT_APPLYING].sort());
});

test.for(PASSING)("the client passes %s", async (scenario) => {
  const world = await createWorld(callFirstTool, { files: { "relay.sh": RELAY } });
  const suite = world.spawn([
    "conformance",
    "client",
    "--scenario",
    scenario,
    "--command",
    "sh relay.sh",
    "--timeout",
    "80000",
  ]);
  await expect.poll(() => world.exists("address")).toBe(true);
  const [, url, context] = /^(\S+) (.*)/.exec(world.read("address"));
  const { client_id: clientId, client_secret: clientSecret } = JSON.parse(context || "{}");
  const oauth = PUBLISHED[scenario] ?? { clientId, clientSecret };
  world.configure({ mcpServers: { desk: { url, oauth, exposure: "direct" } } });

  // Only a run finds out that one call needs a further scope, and only there may the first login come too soon.
  let isLoginWanted = scenario.startsWith("auth/") && !/step-up|retry-limit/.test(scenario);
  let said = "";
  for (let logins = 0; logins <= MAX_LOGINS; logins += Number(isLoginWanted)) {
    const login = isLoginWanted ? await logIn(world, "desk") : undefined;
    said = login?.status ? login.stderr : (await world.brood("run", "--json", "Go")).stdout;
    isLoginWanted = said.includes("brood login desk");
    if (!isLoginWanted) break;
  }
  world.write("done", "");

  const { status, stdout, stderr } = await suite.exited;
  expect(status, stdout + stderr + said).toBe(0);
  expect(stdout + stderr).toMatch(/Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings/);
  if (scenario === "auth/resource-mismatch") expect(said).toMatch(/login to desk failed.*does not match/);
  else if (scenario === "auth/scope-retry-limit") expect(said).toContain("more access than your login gives");
  else expect(said).not.toMatch(/did not start|"status":"error"|login to desk failed/);
});
