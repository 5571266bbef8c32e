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
