import { expect, test } from "vitest";
import { openServers } from "../../../worker/mcp/servers.ts";

test("a server that the settings could not make is one that did not start", async () => {
  const warnings = [];
  const open = (tools) =>
    openServers(
      {
        tools: { except: [], ...tools },
        foundTools: [],
        mcpServers: {},
        unavailableServers: { desk: "TOKEN is unset" },
      },
      { warn: (...warning) => warnings.push(warning) },
    );
  expect([await open({ only: ["read"] }), warnings]).toEqual([undefined, []]);
  expect((await open({})).notice()).toContain("desk");
  expect(warnings).toEqual([[expect.stringContaining("TOKEN is unset"), "desk"]]);
  await expect(open({ only: ["mcp__desk__list"] })).rejects.toThrow("TOKEN is unset");
});

/** The servers of an agent with this scope, where another agent has listed `my-db`, and `down` cannot start. */
async function openWith(tools) {
  const warnings = [];
  const offered = ["get_x", "delete-all"].map((name) => ({ name, description: name, inputSchema: {} }));
  const servers = await openServers(
    {
      tools: { except: [], ...tools },
      foundTools: [],
      mcpServers: { "my-db": { exposure: "deferred", command: "absent" } },
      unavailableServers: { down: "TOKEN is unset" },
    },
    {
      warn: (warning) => warnings.push(warning),
      rpc: async () => ({ listing: { instructions: "", tools: offered, hasResources: true } }),
    },
  );
  await servers.deferred?.prepare();
  return { servers, warnings, names: servers.all().map(({ name }) => name.replace("mcp__my-db__", "")) };
}

test("a tool of every server comes from those that offer it, and starts none", async () => {
  const { servers } = await openWith({ only: ["mcp__*__read_mcp_resource"] });
  expect(servers.direct.map(({ name }) => name)).toEqual(["mcp__my-db__read_mcp_resource"]);
  expect(servers.hasStartedAny()).toBe(false);
});

test.for([
  [["mcp__MY-db__Get_X", "*resource*"], ["delete-all"]],
  [["mcp__my_db__delete_all", "mcp__my-db__*_mcp_*"], ["get_x"]],
  [["mcp__my_db"], []],
])("without %j an agent has %j", async ([except, left]) => {
  const { names, warnings } = await openWith({ except });
  expect([names, warnings]).toEqual([left, ["TOKEN is unset"]]);
});

test("a tool that is taken away, and that its server lacks, is warned of", async () => {
  const { warnings } = await openWith({ except: ["mcp__my-db__delete_al", "mcp__down"] });
  expect(warnings).toEqual([expect.stringContaining("mcp__my-db__delete_al, which its MCP server does not have")]);
});
