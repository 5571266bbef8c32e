import { join } from "node:path";
import { expect, test } from "vitest";
import { piWorld } from "../orchestrator/runtimes/pi-world.ts";
import { call } from "../support/model.ts";
import { ROOT } from "../support/world.ts";

test("the supervised Pi task is not done until the tests pass", async () => {
  const script = ["Nothing to do", call("write", { path: "sum.js", content: "" }), "Added sum.js"];
  const world = await piWorld(script, {
    files: { "package.json": JSON.stringify({ scripts: { test: "node sum.js" } }) },
    env: { npm_config_update_notifier: "false" },
    settings: { runtimes: {}, agents: {} },
  });
  const flags = ["--config", join(ROOT, "examples/pi/config.yaml"), "--agent", "pi", "--model", "unpriced/free"];
  const { status, stdout, stderr } = await world.brood("run", ...flags, "Make the tests pass");

  expect([status, stdout], stderr).toEqual([0, "Added sum.js\n"]);
  expect(world.model.requests[1]).toMatchObject({ model: "free", system: expect.stringContaining("Working folder") });
  expect(world.model.requests[1].messages.at(-1).text).toContain("Cannot find module");
  expect((await world.brood("show", "last", "1")).stdout).toMatch(/Nothing to do.*sum\.js.*Added sum\.js/s);
  expect(world.leftovers()).toEqual([]);
});
