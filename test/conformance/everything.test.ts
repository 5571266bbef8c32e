import { expect, test } from "vitest";
import { call } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const settings = { mcpServers: { all: { command: "mcp-server-everything" } } };
const tool = (name, args = {}) => call(`mcp__all__${name}`, args);

test("the reference server's instructions, resources and structured content reach the agent", async () => {
  const search = (query) => call("tool_search", { query });
  const world = await createWorld(
    [
      [search("mcp__all__list_mcp_resources mcp__all__read_mcp_resource mcp__all__get-structured-content")],
      [
        tool("list_mcp_resources"),
        tool("read_mcp_resource", { uri: "demo://resource/dynamic/text/7" }),
        tool("read_mcp_resource", { uri: "demo://no/such" }),
        tool("get-structured-content", { location: "Chicago" }),
        search("mcp__all__read_mcp_resource"),
      ],
      "done",
    ],
    { settings },
  );
  await world.run("Go");
  const [first, second, third] = world.model.requests;
  expect(second.results[0]).toMatch(/The MCP server all says of its tools:\n.*Everything Server/);
  expect([second.system, third.system]).toEqual([first.system, first.system]);
  expect(third.results.slice(0, 4)).toEqual([
    expect.stringMatching(/demo:\/\/resource\/static.*demo:\/\/resource\/dynamic\/text\/\{resourceId\}/s),
    expect.stringContaining("Resource 7"),
    expect.stringMatching(/server all failed.*not found/),
    expect.stringContaining("temperature"),
  ]);
});

test("its prompts are templates", async () => {
  const world = await createWorld(() => "done", { settings });
  const taskOf = async (task) => (await world.run(task)).events.find(({ type }) => type === "agent.created").task;
  expect(await taskOf('/mcp__all__args-prompt "New York" New York State')).toContain("New York, New York State");
  expect(await taskOf("/mcp__all__resource-prompt Text 3")).toMatch(/analyze.*Resource 3/s);
  expect(await world.brood("run", "/mcp__all__args-prompt")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("It needs city. Give: <city> [state]"),
  });
  expect((await world.brood("run", "/mcp__all__nothing")).stderr).toContain("- /mcp__all__args-prompt <city> [state]");
  expect(world.leftovers()).toEqual([]);
});
