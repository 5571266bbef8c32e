import { expect, test } from "vitest";
import { delegate, requestsOf } from "../support/calls.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED, READ, SHOP } from "./shop.ts";

const REVIEWERS = ["correctness", "security", "tests"];
const FAULT = "src/money.js:3 loses a cent.";

test("three reviewers read a branch, and their findings are fixed", async () => {
  const machine = await createMachine(
    {
      "Review this change": [REVIEWERS.map((agent) => delegate("Review this patch", { agent })), FAULT],
      "Review this patch": [READ, ({ system }) => (system.includes("the harm") ? "Nothing to misuse." : FAULT)],
      "Which input": ["19.99"],
      "Fix these faults": [FIX, "Fixed."],
    },
    { files: { ...SHOP, "src/money.js": FIXED } },
  );
  machine.git("switch", "--quiet", "--create", "topic");
  machine.write("src/money.js", SHOP["src/money.js"]);
  machine.git("commit", "--quiet", "--all", "--message=Round down");

  await follow(stepsOf("docs/recipes/review-by-several-agents.md"), machine, async ({ run, save }) => {
    save("review.yaml");
    await run("git diff main... | brood run");
    expect(machine.model.requests[0].task).toContain("+  return Math.floor");
    expect(machine.model.requests.flatMap(({ tools }) => tools)).not.toContain("edit");
    expect(new Set(requestsOf(machine, "Review this patch").map(({ model }) => model)).size).toBe(2);
    expect(machine.read("review.md")).toBe(`${FAULT}\n`);

    await run("brood status");
    expect(await run("brood show")).toContain("Nothing to misuse.");
    expect(await run("brood resume")).toContain("\n19.99\n");
    await run("brood report");
    expect(machine.read("review.html")).toContain("Nothing to misuse.");

    await run("brood run");
    expect(requestsOf(machine, "Fix these faults")[0].task).toContain(FAULT);
    expect(await run("brood diff")).toContain("+  return Math.round");
    await run("brood merge");
  });
  expect(machine.read("src/money.js")).toBe(FIXED);
});
