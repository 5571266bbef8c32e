import { cpSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { usage } from "../support/model.ts";
import { createMachine, KEY } from "./machine.ts";
import { stepsOf } from "./page.ts";
import { follow } from "./reader.ts";
import { FIX, FIXED } from "./shop.ts";

const STEPS = stepsOf("docs/recipes/ci.md");
const [WORKS, PUSHES, GOES_ON] = ["The job that works", "The job that pushes", "When the run did not finish"];
const under = (heading) => STEPS.filter((step) => step.heading === heading);

/** From here on the machine is a new runner, with an empty store. Returns its fresh clone. */
function newRunner(machine, name, env = {}) {
  const cwd = join(machine.folder, name);
  machine.git("clone", "--quiet", "--depth=1", `file://${machine.cwd}`, cwd);
  Object.assign(machine.env, {
    BROOD_HOME: `${cwd}-store`,
    RUNNER_TEMP: machine.env.TMPDIR,
    GITHUB_RUN_ID: "7",
    GITHUB_STEP_SUMMARY: join(machine.folder, "summary.md"),
    ...env,
  });
  return cwd;
}

async function afterFirstJob(script) {
  const machine = await createMachine(script);
  const cwd = newRunner(machine, "works");
  await follow(under(WORKS), machine, async ({ run, skip }) => {
    skip("npm install --global", "scripts/check-installs.sh installs from a git URL");
    await run("brood run", { cwd });
    await run("brood export", { cwd });
  });
  return machine;
}

test("the page has no steps but those of its three parts", () => {
  expect([WORKS, PUSHES, GOES_ON].flatMap(under)).toEqual(STEPS);
});

test("one job fixes the test, and another, with no key, pushes the fix", async () => {
  const machine = await afterFirstJob([FIX, "It rounds now."]);
  const cwd = newRunner(machine, "pushes", { ANTHROPIC_API_KEY: "" });
  await follow(under(PUSHES), machine, async ({ run }) => {
    for (const start of ["brood import", "brood report", "brood wait", "git config", "brood merge", "git push"])
      await run(start, { cwd });
  });
  expect(machine.git("show", "fix-7:src/money.js")).toBe(FIXED);
  expect(machine.read("../summary.md")).toMatch(/succeeded.*It rounds now/s);
});

test("a run that has spent its budget fails the second job, and is finished at home", async () => {
  // Over $5 and under $10, in requests that fit the window.
  const dear = usage({ input: 1000, output: 600_000 });
  const machine = await afterFirstJob([[FIX, dear], "It rounds now."]);
  const cwd = newRunner(machine, "pushes", { ANTHROPIC_API_KEY: "" });
  await follow(under(PUSHES).slice(0, 3), machine, async ({ run }) => {
    await run("brood import", { cwd });
    await run("brood report", { cwd });
    await run("brood wait", { cwd, status: 3 });
  });
  expect(machine.read("../summary.md")).toContain("suspended");

  Object.assign(machine.env, { BROOD_HOME: machine.store, ANTHROPIC_API_KEY: KEY });
  cpSync(join(machine.env.RUNNER_TEMP, "run.brood"), join(machine.home, "Downloads/run.brood"));
  await follow(under(GOES_ON), machine, async ({ run }) => {
    for (const start of ["brood import", "brood resume", "brood merge"]) await run(start);
  });
  expect(machine.read("src/money.js")).toBe(FIXED);
});
