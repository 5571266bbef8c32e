import { expect, test } from "vitest";
import { bash, delegate, hold, write } from "../support/calls.ts";
import { expectWhole, only } from "../support/journal.ts";
import { httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

async function heldRun(script = [hold(), "Done"]) {
  const world = await createWorld(script);
  const run = world.start("run", "--json", "Go");
  await expect.poll(() => world.exists("held")).toBe(true);
  return { world, run };
}

test("suspend returns once a detached run has stopped, and a resume finishes it", async () => {
  const world = await createWorld({ Go: [delegate("Child"), "Done"], Child: [hold(), "Back"] });
  await world.brood("run", "--detach", "Go");
  await expect.poll(() => world.exists("held")).toBe(true);
  expect(await world.brood("suspend")).toMatchObject({
    status: 0,
    stderr: expect.stringMatching(/is suspended \(user\).*brood resume/),
  });
  const journal = await world.journal();
  expectWhole(journal);
  expect((await world.brood("suspend")).status).toBe(0);
  expect(await world.journal()).toEqual(journal);

  expect((await world.brood("resume")).stdout).toBe("Done\n");
  expect(await world.brood("suspend")).toMatchObject({ status: 2, stderr: expect.stringContaining("succeeded") });
});

test("with a grace, a running call finishes and nothing new begins", async () => {
  const { world, run } = await heldRun([[hold(), write("next")], "Done"]);
  const suspend = world.start("suspend", "--grace", "1h");
  await suspend.printed(/1h/);
  world.write("go", "");
  expect([(await suspend.exited).status, (await run.exited).status]).toEqual([0, 3]);
  expect(only(run.events(), "tool.ended")).toMatchObject([{ status: "ok" }]);
  expect([world.model.requests.length, world.exists("next")]).toEqual([1, false]);
  expect([(await world.brood("resume")).stdout, world.exists("next")]).toEqual(["Done\n", true]);
});

test.for([
  ["an answer", "Done", 0],
  ["a refusal", httpError(400), 1],
  ["a call", write("next"), 3],
])("a reply with %s that comes within the grace counts", async ([, reply, status]) => {
  const [asked, answered] = [Promise.withResolvers(), Promise.withResolvers()];
  const world = await createWorld(() => {
    asked.resolve();
    return answered.promise;
  });
  const run = world.start("run", "Go");
  await asked.promise;
  const suspend = world.start("suspend", "--grace", "1h");
  await suspend.printed(/1h/);
  answered.resolve(reply);
  expect([(await run.exited).status, (await suspend.exited).status, world.exists("next")]).toEqual([status, 0, false]);
});

test("a call that outlasts the grace is interrupted, and a second suspend cuts a long grace short", async () => {
  const { world, run } = await heldRun();
  const patient = world.start("suspend", "--grace", "1h");
  await patient.printed(/1h/);
  expect((await world.brood("suspend", "--grace", "100ms")).status).toBe(0);
  expect([(await patient.exited).status, (await run.exited).status]).toEqual([0, 3]);
  expect(only(run.events(), "tool.ended")).toMatchObject([{ status: "interrupted" }]);
});

test("a run whose supervisor died is put to rest, and a grace needs its unit", async () => {
  const { world, run } = await heldRun();
  run.kill("SIGKILL");
  await run.exited;
  expect(await world.brood("suspend", "--grace", "5")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("unit"),
  });
  expect(await world.brood("suspend")).toMatchObject({ status: 0, stderr: expect.stringContaining("supervisor died") });
  expectWhole(await world.journal());
});

test("status names a workflow's step, and says when it has gone quiet", async () => {
  const files = { "flow.mjs": 'export default ({ delegate }) => delegate({ key: "build", task: "Build" });' };
  const world = await createWorld([bash("sleep 600")], { files, settings: { timeouts: { tool: "6s" } } });
  await world.brood("run", "--detach", "--workflow", "flow.mjs", "Go");
  const agent = async () => JSON.parse((await world.brood("status", "--json")).stdout).agents[0];
  const idleMs = expect.toSatisfy((ms) => ms >= 2000);
  await expect.poll(agent).toMatchObject({ label: "build", state: "tool", quiet: true, idleMs });
  await expect.poll(async () => (await world.brood("status")).stdout).toMatch(/tool, quiet for \ds/);
  await world.brood("suspend");
  expect(await agent()).toMatchObject({ state: "suspended", quiet: false, idleMs: 0 });
});
