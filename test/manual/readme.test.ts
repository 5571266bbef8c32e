import { expect } from "vitest";
import { delegate, hold, requestsOf, userTexts } from "../support/calls.ts";
import { needs } from "../support/needs.ts";
import { createMachine } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED } from "./shop.ts";

needs("tmux")("the README's runs are merged, watched, steered and interrupted", async () => {
  const machine = await createMachine(
    {
      "Fix the failing test": [FIX, "It rounds now."],
      "Move every package": [delegate("Move the first"), "All are moved."],
      "Move the first": [hold(), "Moved."],
    },
    { hasKey: false },
  );
  await follow(stepsOf("README.md"), machine, async ({ run, open, skip }) => {
    skip("npm start", "test/scripts/setup.test.ts covers the set-up, and the first hour runs the demo");
    skip("npm test", "It would run the tests inside one of them");
    skip("npm install --global", "scripts/check-installs.sh installs the packed file");
    await run("export");
    skip("cd your-repository", "Every command here runs in the repository");
    await run("brood run");
    expect(await run("brood diff")).toContain("+  return Math.round");
    await run("brood merge");
    expect(machine.read("src/money.js")).toBe(FIXED);

    await run("brood run --keep-alive");
    await open("brood watch").shows("touch held");
    await expect.poll(() => machine.exists("held")).toBe(true);
    await run("brood steer");
    await run("brood interrupt");
    expect(await run("brood wait")).toContain("All are moved.");
  });
  expect(userTexts(requestsOf(machine, "Move the first").at(-1)).join()).toMatch(/fixtures alone.*Skip that test/s);
});
