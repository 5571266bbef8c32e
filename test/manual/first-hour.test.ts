import { expect, test } from "vitest";
import { delegate, write } from "../support/calls.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED, READ } from "./shop.ts";

const NEW_TEST = `import assert from "node:assert/strict";
import { test } from "node:test";
import { toCents } from "../src/money.js";

test("no cent is lost", () => assert.equal(toCents(19.99), 1999));
`;

test("the first hour ends with a reviewed change in a commit", async () => {
  const machine = await createMachine(
    {
      "Where are prices": [READ, "In toCents, in src/money.js."],
      "Fix the failing test": [delegate("Find out where a cent is lost", { agent: "scout" }), FIX, "It rounds now."],
      "Find out where": [READ, "toCents rounds down."],
      "Also add a test": [write("test/money.test.js", NEW_TEST), "Added."],
    },
    { hasKey: false },
  );
  await follow(stepsOf("docs/first-hour.md"), machine, async ({ run, skip }) => {
    skip("npm install --global", "scripts/check-installs.sh installs the packed file");
    await run("brood demo");
    await run("export ANTHROPIC_API_KEY");
    await run("brood doctor");
    await run("brood run --read-only");
    expect(machine.model.requests[0].tools).not.toContain("bash");

    await run("brood run");
    await run("brood status");
    expect(await run("brood show")).toContain("toCents rounds down.");
    await run("brood diff");
    await run("brood resume");
    await run("brood diff");
    expect(machine.git("status", "--porcelain")).toBe("");

    await run("brood merge");
    await run("git add");
    await run("git commit");
    await run("brood prune");
  });
  expect(machine.git("show", "HEAD:src/money.js", "HEAD:test/money.test.js")).toBe(FIXED + NEW_TEST);
  expect([machine.git("status", "--porcelain"), machine.git("branch")]).toEqual(["", "* main\n"]);
});
