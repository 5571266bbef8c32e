import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { ROOT } from "../support/world.ts";
import { createMachine } from "./machine.ts";
import { isShownIn } from "./output.ts";
import { follow } from "./reader.ts";

test("every recipe has a test of its name", () => {
  const tests = readdirSync(join(ROOT, "docs/recipes")).map((page) => page.replace(/\.md$/, ".test.ts"));
  expect(readdirSync(import.meta.dirname)).toEqual(expect.arrayContaining(tests));
});

test.for([
  [true, "Run 0123456789 succeeded: 1.9k tokens, $0.120.\n"],
  [true, "first\n…\nlast\n"],
  [false, "Run 0123456789 failed: 702 tokens, $0.002.\n"],
  [false, "Run 0123456789 succeeded\n"],
  [false, "first\nlast\n"],
  [false, "last\n…\nfirst\n"],
])("a page's output is the printed one (%s): %j", ([isShown, shown]) => {
  expect(isShownIn("first\nRun 3c5a06242f succeeded: 702 tokens, $0.002.\nlast\n", shown)).toBe(isShown);
});

test("a page fails by a step that is new, a command that fails, and output that is wrong or unchecked", async () => {
  const machine = await createMachine({});
  const echo = { kind: "command", text: "echo one" };
  const runEcho = ({ run }) => run("echo");
  for (const [steps, play, message] of [
    [[echo, echo], runEcho, "steps that no test takes"],
    [[{ kind: "command", text: "true" }, echo], runEcho, "The page's next step"],
    [[{ ...echo, text: "echo one; false" }], runEcho, "expected 1 to be +0"],
    [[{ ...echo, shows: "two\n" }], runEcho, "The page shows"],
    [[{ ...echo, shows: "one\n" }], ({ skip }) => skip("echo", "A reason"), "Nothing checks the output"],
  ])
    await expect(follow(steps, machine, play)).rejects.toThrow(message);
});
