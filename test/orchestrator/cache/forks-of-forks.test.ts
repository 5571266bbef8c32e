import { expect, test } from "vitest";
import { delegate, requestsOf, userTexts } from "../../support/calls.ts";
import { only } from "../../support/journal.ts";
import { cachedWorld } from "./cached-world.ts";

const fork = (task, more) => delegate(task, { context: "fork", ...more });

test.each([
  ["whose origin has a schema", { schema: { type: "number" }, isolation: "worktree" }, {}],
  ["at the limit of depth", {}, { limits: { depth: 2 } }],
  ["that keeps the lead's prompt", {}, {}],
])("a fork of a fork %s is last told of its own folder, and of no schema", async (_, middle, settings) => {
  const script = {
    Lead: [fork("Middle", middle), "done"],
    Middle: [fork("Leaf", { isolation: "worktree" }), "7"],
    Leaf: ["ok"],
  };
  const world = await cachedWorld(script, "5m", { git: true, settings });
  const { events } = await world.run("Lead");
  const note = userTexts(requestsOf(world, "Leaf")[0]).join("\n").split("You are a fork").at(-1);
  expect(note).toContain(`Working folder: ${only(events, "agent.created", { agent: "1.1.1" })[0].worktree.cwd}`);
  expect(note).not.toContain("JSON");
});
