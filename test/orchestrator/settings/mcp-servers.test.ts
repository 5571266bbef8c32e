// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { expect, test } from "vitest";
import { Findings } from "../../../orchestrator/settings/findings.ts";
import { machine, USER } from "./machine.ts";

function trusted(files, env) {
  const result = machine(files, env);
  result.trust();
  return result;
}

const servers = { db: { type: "stdio", command: "db", args: [".", 5432], autoApprove: [] } };

test.each([
  ["wrapped", { mcpServers: servers }],
  ["bare", servers],
  ["as VS Code writes it", { inputs: [], servers }],
  ["with comments and a trailing comma", '{ // ours\n "db": { "command": "db", "args": [".", 5432], } }'],
  ["in another letter case", { MCPServers: { db: { Type: "STDIO", Command: "db", ARGS: [".", 5432] } } }],
  ["saved on Windows", `\uFEFF${JSON.stringify(servers, null, "\t").replaceAll("\n", "\r\n")}`],
])(".mcp.json is read %s", async (_, file) => {
  const { mcpServers, warnings } = await trusted({ ".mcp.json": file }).load();
  expect(mcpServers).toEqual({ db: { exposure: "deferred", command: "db", args: [".", "5432"], env: {} } });
  expect(warnings).toEqual([]);
});

test("variables are expanded, and plain paths start at the file", async () => {
  const web = { url: "${SITE:-http://127.0.0.1:1}/mcp", headers: { Authorization: "Bearer ${TOKEN}" } };
  const own = { command: "bin/server", args: ["./data", "@scope/name"], env: { T: "${env:TOKEN}" }, cwd: "sub" };
  const { load, path } = trusted({ ".mcp.json": { web, own } }, { TOKEN: "$&${SITE}" });
  expect((await load()).mcpServers).toMatchObject({
    web: { url: "http://127.0.0.1:1/mcp", headers: { Authorization: "Bearer $&${SITE}" } },
    own: {
      command: path("bin/server"),
      args: [path("data"), "@scope/name"],
      env: { T: "$&${SITE}" },
      cwd: path("sub"),
    },
  });
});

test.each([
  [{ command: "x", env: { T: "${UNSET}" } }, "The value needs the variable UNSET"],
  [{ type: "ws", url: "http://127.0.0.1:1" }, "type must be one of stdio, http"],
  [{ command: "x", args: "a b" }, "args must be a list"],
  [{ command: "x", disabledTools: ["drop"] }, "cannot enforce its disabledTools"],
  [{ url: "127.0.0.1" }, "The url must start with http://"],
  [{}, "The server needs either a command or a url"],
  [null, "must be a map"],
])("the entry %j is named, and the rest load", async (bad, reason) => {
  const { mcpServers, unavailableServers } = await trusted({ ".mcp.json": { bad, ...servers } }).load();
  expect(Object.keys(mcpServers)).toEqual(["db"]);
  expect(unavailableServers).toEqual({ bad: expect.stringMatching(new RegExp(`MCP server bad in .*${reason}`)) });
});

test("a .mcp.json that cannot be parsed is refused where its servers would start, and is not quoted", async () => {
  const files = { ".mcp.json": '{"db": made-up-token' };
  expect((await machine(files).load()).warnings).toEqual([expect.stringContaining(".mcp.json")]);
  const user = trusted({ ".mcp.json": servers });
  user.write(".mcp.json", files[".mcp.json"]);
  expect(await user.refusal()).toMatch(/\.mcp\.json: The file is not valid JSON\.$/);
});

test("the settings can turn off a server of .mcp.json", async () => {
  const { load } = trusted({ ".mcp.json": servers, [USER]: { mcpServers: { db: { disabled: true } } } });
  expect((await load()).mcpServers).toEqual({});
});

test("an entry of .mcp.json that offers Brood to other programs is not for Brood's own agents", async () => {
  const entries = {
    installed: { command: "brood", args: ["mcp"] },
    fetched: { command: "npx", args: ["-y", "brood@latest", "mcp"] },
    other: { command: "other", args: ["mcp"] },
  };
  expect(Object.keys((await trusted({ ".mcp.json": entries }).load()).mcpServers)).toEqual(["other"]);
});

const command = (name) => ({ command: name });
const commandsOf = ({ mcpServers }) =>
  Object.fromEntries(Object.entries(mcpServers).map(([name, server]) => [name, server.command ?? server.url]));
async function dropped({ load }) {
  const findings = new Findings();
  await load({}, findings);
  return findings.dropped.map(({ what }) => what).join("\n");
}

function claudeUser(files, here) {
  const result = machine(files);
  const state = {
    history: "x".repeat(2_000_000),
    mcpServers: { a: command("user"), b: command("user"), c: command("user"), broken: { type: "ws" } },
    projects: { [result.project]: here, "/elsewhere": { mcpServers: { other: command("other") } } },
  };
  result.write("~/.claude.json", state);
  return result;
}

test("Claude Code's local servers outrank the project's, and those the user's, which need no trust", async () => {
  const shared = { b: command("shared"), c: command("shared") };
  const user = claudeUser({ ".mcp.json": shared }, { mcpServers: { c: command("local") } });
  const untrusted = await user.load();
  expect(commandsOf(untrusted)).toEqual({ a: "user", b: "user", c: "local" });
  expect(Object.keys(untrusted.unavailableServers)).toEqual(["broken"]);
  user.trust();
  expect(commandsOf(await user.load())).toEqual({ a: "user", b: "shared", c: "local" });
  user.write(USER, { importFrom: [] });
  expect(commandsOf(await user.load())).toEqual({ b: "shared", c: "shared" });
});

test("what Claude Code has turned off stays off, and is named", async () => {
  const user = claudeUser(
    {
      ".mcp.json": { b: command("shared"), d: command("shared"), e: command("shared"), f: command("shared") },
      ".claude/settings.local.json": { DisabledMcpjsonServers: ["b", "d"] },
    },
    { disabledMcpjsonServers: ["e"], disabledMcpServers: ["a"] },
  );
  user.trust();
  expect(commandsOf(await user.load())).toEqual({ b: "user", c: "user", f: "shared" });
  expect(await dropped(user)).toMatch(/server d: disabledMcpjsonServers in .*settings.local.json turns it off/);
  user.write("~/.claude.json", "{");
  expect(await user.refusal()).toMatch(/\.claude\.json.*not valid JSON/);
  user.write("~/.claude.json", "{}");
  user.write(".claude/settings.local.json", { disabledMcpjsonServers: "d" });
  expect(await user.refusal()).toContain("disabledMcpjsonServers must be a list");
});

test.each([
  [{ deniedMcpServers: [{ serverName: "db" }, { serverUrl: "https://*.EXAMPLE.com" }] }, {}, ["lookalike"]],
  [{ deniedMcpServers: [{ serverCommand: ["db"] }] }, {}, ["db", "web", "lookalike"]],
  [{ allowedMcpServers: [] }, { allowedMcpServers: [{ serverName: "db" }] }, []],
  [{ allowedMcpServers: [{ serverName: "lookalike" }, { serverUrl: "https://*.example.com/*" }] }, {}, ["web"]],
  [{}, { allowedMcpServers: [{ serverCommand: ["db", "-v"] }] }, ["db"]],
])("Claude Code's lists %j and %j leave %j", async (own, projects, left) => {
  const mcpServers = {
    db: { command: "db", args: ["-v"] },
    web: { url: "https://mcp.example.com./mcp" },
    lookalike: { url: "https://other.test/.example.com/" },
  };
  const files = { [USER]: { mcpServers }, "~/.claude/settings.json": own, ".claude/settings.json": projects };
  expect(Object.keys((await machine(files).load()).mcpServers)).toEqual(left);
});

test("Pi's servers are read as Pi means them, and a project restricts them without trust", async () => {
  const own = {
    db: { command: "db", env: { T: "$TOKEN $$HOME" }, timeout: 5, toolExposure: { drop_all: "direct" } },
    web: { url: "http://127.0.0.1:1", exposure: "codemode-deferred", oauth: { callbackPort: 8765 } },
    off: command("off"),
    idle: { command: "idle", enabled: false },
    shell: { command: "x", env: { T: "!pass show x" } },
  };
  const projects = {
    off: { enabled: false },
    idle: { enabled: true },
    db: { toolExposure: { "drop_*": "hidden" } },
    theirs: command("theirs"),
  };
  const files = { "~/.pi/agent/mcp.json": { mcpServers: own }, ".pi/mcp.json": { mcpServers: projects } };
  const user = machine(files, { TOKEN: "t" });
  const { mcpServers, unavailableServers } = await user.load();
  expect(Object.keys(mcpServers)).toEqual(["db", "web"]);
  expect([mcpServers.db.env, mcpServers.db.toolExposure]).toEqual([{ T: "t $HOME" }, { "drop_*": "hidden" }]);
  expect(mcpServers.web).toMatchObject({ exposure: "codemode", oauth: { callbackUrl: "http://127.0.0.1/callback" } });
  expect(unavailableServers.shell).toContain("Brood runs no command for the value of T");
  expect(await dropped(user)).toMatch(/timeout of db: timeouts.tool.*enabled of idle: a project can only restrict/s);
  user.trust();
  expect(Object.keys((await user.load()).mcpServers)).toEqual(["db", "web", "theirs"]);
});

test("a login belongs to one name at one address, and a client's secret is a secret", async () => {
  const oauth = { clientId: "id", clientSecret: "made-up-9f8e7d6c" };
  const load = (web) => machine({ [USER]: { mcpServers: { web } } }, { BROOD_HOME: "/no/store" }).load();
  const [one, other] = await Promise.all(["a", "b"].map((path) => load({ url: `http://127.0.0.1:1/${path}`, oauth })));
  expect(one.mcpServers.web.oauth.file).not.toBe(other.mcpServers.web.oauth.file);
  expect(Object.values(one.secrets)).toContain(oauth.clientSecret);
});

test("the files from the project's root to the working folder count, and one above is named", async () => {
  const file = (name, more) => ({ mcpServers: { [name]: { command: name }, ...more } });
  const { trust, loadIn, dropped } = machine({
    "../.mcp.json": file("above"),
    ".mcp.json": file("root"),
    "pkg/.mcp.json": file("near"),
    "pkg/.pi/mcp.json": file("pi", { mine: { enabled: false } }),
    "~/.pi/agent/mcp.json": file("mine"),
  });
  expect((await loadIn("pkg")).mcpServers).toEqual({});
  await trust("pkg");
  expect(Object.keys((await loadIn("pkg")).mcpServers).sort()).toEqual(["near", "pi", "root"]);
  expect(await dropped()).toContain(".mcp.json: the whole file: it lies above the project");
});

test("Pi's servers are off where its own support for them is, and a project needs trust to change that", async () => {
  const { load, dropped, trust } = machine({
    "~/.pi/agent/mcp.json": { mcpServers: servers },
    "~/.pi/agent/settings.json": { extensions: ["-builtin:mcp"] },
    ".pi/settings.json": { extensions: ["+builtin:mcp"] },
  });
  expect([(await load()).mcpServers, await dropped()]).toEqual([{}, expect.stringContaining("servers: -builtin:mcp")]);
  await trust();
  expect(Object.keys((await load()).mcpServers)).toEqual(["db"]);
});
