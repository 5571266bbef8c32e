import { join } from "node:path";
import { expect, test } from "vitest";
import { install, runProgram } from "../library/install.ts";
import { only } from "../support/journal.ts";
import { call } from "../support/model.ts";
import { createWorld, ROOT } from "../support/world.ts";

const workflow = join(ROOT, "examples/workflow/plan-build-review.ts");
const write = (content) => call("write", { path: "greeting.txt", content });
const script = {
  "Plan this change": ["Write greeting.txt."],
  "Make this change": [write("helo"), "I wrote it."],
  "Review the files": [
    call("read", { path: "greeting.txt" }),
    ({ results }) => JSON.stringify({ faults: results[0].includes("hello") ? [] : ["It is misspelt"] }),
  ],
  "Fix these faults:\n\n- It is misspelt": [
    call("read", { path: "greeting.txt" }),
    write("hello"),
    "I fixed the spelling.",
  ],
};

test("it plans, builds, and fixes until the review is clean", async () => {
  const world = await createWorld(script);
  const { events, outcome } = await world.run("Greet the user", "--workflow", workflow);
  const steps = only(events, "agent.created");
  expect(steps.map(({ key }) => key)).toEqual(["plan", "build", "review 1", "fix 1", "review 2"]);
  expect(steps[1].task).toContain("Write greeting.txt.");
  expect(outcome).toMatchObject({ status: "succeeded", result: "I wrote it.\n\nI fixed the spelling." });
  expect(world.read("greeting.txt")).toBe("hello");
});

test("it fails with the faults that three reviews leave, when a program starts it too", async () => {
  const world = await createWorld({ ...script, "Review the files": ['{"faults": ["Too plain"]}'], Fix: ["No."] });
  install(world);
  const options = JSON.stringify({ task: "Greet the user", workflow });
  const { printed } = await runProgram(world, `print(await (await start(${options})).outcome);`);
  expect(printed).toMatchObject({ status: "failed", message: expect.stringContaining("3 reviews:\n- Too plain") });
});
