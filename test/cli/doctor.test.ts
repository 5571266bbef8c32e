import { once } from "node:events";
import { createServer } from "node:http";
import { describe, expect, onTestFinished, test } from "vitest";
import { createWorld } from "../support/world.ts";

const KEY = "made-up-key-4711";

/** Answers every request with `status`, or never. */
async function server(status) {
  const requests = [];
  const http = createServer((request, response) => {
    requests.push({ line: `${request.method} ${request.url}`, ...request.headers });
    if (status) response.writeHead(status).end(`Wrong key: ${KEY}`);
  });
  await once(http.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => http.close().closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}`, requests };
}

const provider = ({ url }) => ({ api: "openai-chat", baseUrl: `${url}/v1`, apiKeyEnv: "MAIN_KEY" });

describe("doctor", () => {
  test("lists what was found and dropped, and contacts only what is in use", async () => {
    const [main, unused, collector] = await Promise.all([server(200), server(200), server(200)]);
    const world = await createWorld(
      {},
      {
        settings: {
          model: "main/big",
          providers: { main: provider(main), unused: provider(unused) },
          notify: { url: `${unused.url}/${KEY}`, on: ["asks"] },
        },
        env: { MAIN_KEY: KEY, OTEL_EXPORTER_OTLP_ENDPOINT: collector.url, OTEL_EXPORTER_OTLP_HEADERS: "team=a%20b" },
        files: {
          ".claude/agents/critic.md": '---\nname: "critic\\e[2J"\ntools: Read, WebSearch\n---\nCriticise.',
          ".claude/agents/broken.md": "---\nnever closed",
          ".claude/commands/review.md": "Review $1",
        },
      },
    );
    const { status, stdout, stderr } = await world.brood("doctor");
    expect([status, stderr]).toEqual([0, ""]);
    expect(stdout).toMatch(/agent +critic\S* +\.claude\/agents\/critic\.md/);
    expect(stdout).toMatch(/Notices .* is told of: asks/);
    expect(stdout).toMatch(/template +\/review/);
    expect(stdout).toMatch(/Dropped\n.*critic\.md\n +the tool WebSearch/);
    expect(stdout).toMatch(/warn .*broken\.md/);
    expect(stdout).toMatch(/set: .*MAIN_KEY/);
    for (const text of [KEY, "\x1b"]) expect(stdout).not.toContain(text);
    expect(main.requests).toMatchObject([{ line: "GET /v1/models", authorization: `Bearer ${KEY}` }]);
    expect(collector.requests).toMatchObject([{ line: "POST /v1/traces", team: "a b" }]);
    expect(unused.requests).toEqual([]);
  });

  test("names each fault with its remedy, and exits 1", async () => {
    const [main, silent, collector] = await Promise.all([server(401), server(), server(404)]);
    const world = await createWorld(
      {},
      {
        settings: {
          model: "main/big",
          retry: { fallbackModels: ["silent/spare"] },
          providers: { main: provider(main), silent: provider(silent) },
          modelAliases: { haiku: "mian/small" },
          agents: { costly: { model: "openai/big" } },
          mcpServers: { db: { command: "not-installed-anywhere" } },
        },
        env: { MAIN_KEY: KEY, OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: collector.url },
        files: { file: "" },
      },
    );
    const { status, stdout } = await world.brood("doctor", { env: { BROOD_HOME: `${world.cwd}/file/store` } });
    expect(status).toBe(1);
    expect(stdout.split("\n").filter((line) => line.startsWith("FAULT"))).toEqual([
      expect.stringMatching(/agent costly cannot start.*Set OPENAI_API_KEY/),
      expect.stringMatching(/main at .* refuses the key.*Set MAIN_KEY/),
      expect.stringMatching(/silent at .*no answer in 5 s.*Start it/),
      expect.stringMatching(/MCP server db needs not-installed-anywhere.*Install it/),
      expect.stringMatching(/refuses an export \(404\). Check OTEL_EXPORTER_OTLP_TRACES_ENDPOINT/),
      expect.stringMatching(/file is not a folder.*BROOD_HOME/),
    ]);
    expect(stdout).toMatch(/warn .*No agent can use the alias haiku.*"mian"/);
    expect(stdout).not.toContain(KEY);
  });

  test("checks the rest when the settings are wrong", async () => {
    const { status, stdout } = await (await createWorld({}, { settings: { limts: {} } })).brood("doctor");
    expect(status).toBe(1);
    expect(stdout).toMatch(/FAULT +Settings .*Did you mean "limits".*ok +Store/s);
  });
});

describe("trust", () => {
  const files = {
    ".brood/config.yaml": "worktreeSetup: make ready",
    ".mcp.json": JSON.stringify({ db: { command: "db", env: { DB_TOKEN: "written-out" } } }),
  };

  test("prints what it allows, and holds until that changes", async () => {
    const world = await createWorld(
      { Greet: ["hello"] },
      { files: { ".brood/config.yaml": files[".brood/config.yaml"] } },
    );
    expect(await world.brood("run", "Greet")).toMatchObject({
      status: 0,
      stderr: expect.stringContaining("brood trust"),
    });
    expect(await world.brood("trust")).toMatchObject({
      status: 0,
      stdout: expect.stringContaining('run "make ready"'),
    });
    expect(await world.brood("run", "Greet")).toMatchObject({
      status: 0,
      stderr: expect.not.stringContaining("trust"),
    });
    world.write(".mcp.json", files[".mcp.json"]);
    expect(await world.brood("run", "Greet")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("brood trust"),
    });
    expect((await world.brood("trust")).stdout).toContain('{"command":"db","env":{"DB_TOKEN":"…"}}');
  });

  test("is refused to an agent's command", async () => {
    const world = await createWorld({}, { files, env: { BROOD_RUN: "some-run" } });
    expect(await world.brood("trust")).toMatchObject({ status: 2, stderr: expect.stringContaining("Only a person") });
    expect(world.exists(`${world.store}/trusted`)).toBe(false);
  });
});
