import { expect, test } from "vitest";
import { McpStarts } from "../../orchestrator/engine/mcp-starts.ts";

test("one agent at a time is told to start a server, until one says what came of it", async () => {
  const starts = new McpStarts();
  const [first, second, third] = [1, 2, 3].map(() => new AbortController());
  const answers = [first, second, third].map(({ signal }) => starts.lookUp("desk", signal));
  expect(await answers[0]).toBeNull();
  first.abort();
  expect(await answers[1]).toBeNull();
  starts.share("desk", { failure: "down" });
  expect(await answers[2]).toEqual({ failure: "down" });

  const listing = { instructions: "", tools: [], hasResources: false };
  for (const start of [{ listing }, { failure: "down again" }]) starts.share("desk", start);
  expect(await starts.lookUp("desk", third.signal)).toEqual({ listing });
});
