import { join } from "node:path";
import { expect, test } from "vitest";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld, ROOT } from "../support/world.ts";

const write = (path, content) => call("write", { path, content });

test("two fixers work apart, a broken fix is sent back, and both fixes reach the working files", async () => {
  const world = await createWorld(
    {
      "Review and fix": [
        call("delegate", { agent: "reviewer", task: "Find faults" }),
        [call("delegate", { agent: "fixer", task: "Fix add" }), call("delegate", { agent: "fixer", task: "Fix half" })],
        [call("agents", { action: "merge", agent: "1.2" }), call("agents", { action: "merge", agent: "1.3" })],
        "Both are fixed.",
      ],
      "Find faults": [call("read", { path: "add.js" }), "add subtracts, and half doubles."],
      "Fix add": [
        call("read", { path: "add.js" }),
        write("add.js", "(a, b) => a +"),
        "Fixed.",
        write("add.js", "(a, b) => a + b"),
        "Really fixed.",
      ],
      "Fix half": [call("read", { path: "half.js" }), write("half.js", "(a) => a / 2"), "Fixed."],
    },
    {
      git: true,
      files: {
        "package.json": JSON.stringify({ scripts: { test: "node add.js && node half.js" } }),
        "add.js": "(a, b) => a - b",
        "half.js": "(a) => a * 2",
      },
      env: { npm_config_update_notifier: "false" },
    },
  );
  const { events, outcome } = await world.run(
    "Review and fix",
    "--config",
    join(ROOT, "examples/review-and-fix/config.yaml"),
  );
  expect(outcome).toMatchObject({ status: "succeeded", result: "Both are fixed." });
  expect(only(events, "message.delivered", { topic: "verify" })).toMatchObject([
    { agent: "1.2", text: expect.stringContaining("SyntaxError") },
  ]);
  expect(
    only(events, "changes.merged")
      .flatMap(({ files }) => files.map(({ path }) => path))
      .sort(),
  ).toEqual(["add.js", "half.js"]);
  expect([world.read("add.js"), world.read("half.js")]).toEqual(["(a, b) => a + b", "(a) => a / 2"]);
  expect(world.git("status", "--short")).toBe(" M add.js\n M half.js\n");
});
