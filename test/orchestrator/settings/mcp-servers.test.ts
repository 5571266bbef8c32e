// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are the variables under test
import { expect, test } from "vitest";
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
  [{ type: "sse", url: "http://127.0.0.1:1" }, "type must be one of stdio, http"],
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
  expect(await trusted(files).refusal()).toMatch(/\.mcp\.json: The file is not valid JSON\.$/);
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
