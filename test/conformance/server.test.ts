import { randomUUID } from "node:crypto";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { WebStandardStreamableHTTPServerTransport } from "@modelcontextprotocol/server";
import { expect, onTestFinished, test } from "vitest";
import { serve } from "../support/mcp-http.ts";
import { BROOD, createWorld } from "../support/world.ts";

// docs/mcp-server.md says why the other scenarios do not apply.
test.for(["server-initialize", "ping", "tools-list"])("`brood mcp` passes %s", async (scenario) => {
  const world = await createWorld();
  const [command, ...args] = [...BROOD, "mcp"];
  // The suite speaks only HTTP, so each message is passed on as it is.
  const brood = new StdioClientTransport({ command, args, cwd: world.cwd, env: world.env });
  const http = new WebStandardStreamableHTTPServerTransport({ sessionIdGenerator: randomUUID });
  http.onmessage = (message) => brood.send(message);
  brood.onmessage = (message) => http.send(message);
  await brood.start();
  onTestFinished(() => brood.close());
  const url = await serve((request) => http.handleRequest(request));

  const { status, stdout } = await world.spawn(["conformance", "server", "--url", url, "--scenario", scenario]).exited;
  expect([status, stdout]).toEqual([0, expect.stringMatching(/Passed: [1-9]\d*\/\d+, 0 failed, 0 warnings/)]);
});
