import { expect, test } from "vitest";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";
import { createWorld } from "../support/world.ts";

const servers = useServers();
const statusOf = async (world) => JSON.parse((await world.brood("pool", "status", "--json")).stdout);
const never = () => new Promise(() => {});

poolTest("it shows what is queued and why, and then the machine that has it", async () => {
  const world = await createPoolWorld(servers, { Count: never });
  const first = await world.send("run", "Count", "--name", "one");
  expect((await world.brood("pool", "status")).stdout).toMatch(
    new RegExp(`No machine is up[^]*${first} one\n.*none is up`),
  );

  await world.machine("north", { flags: ["--runs", "1"] });
  await expect.poll(() => world.model.requests.length).toBe(1);
  const second = await world.send("run", "Count");
  expect(await statusOf(world)).toMatchObject({
    temporalError: null,
    machines: [{ isUp: true, slots: 1, runs: [{ run: first, name: "one" }] }],
    queued: [{ run: second, reason: expect.stringContaining("a free machine") }],
  });
  await world.sql("UPDATE brood.runs SET name = $1", ["a\x1b[2J\nb"]);
  const { stdout } = await world.brood("pool", "status");
  expect(stdout).toMatch(new RegExp(`1 of 1 +${first} a.*b\n`));
  expect(stdout).not.toContain("\x1b");
});

poolTest("a batch's slices are shown as their batch", async () => {
  const world = await createPoolWorld(servers, { Count: never }, { files: { "tasks.txt": "Count\n".repeat(6) } });
  const run = await world.send("batch", "tasks.txt", "--concurrency", "1", "--name", "all");
  expect((await statusOf(world)).queued).toMatchObject([{ run, name: "all" }]);
  await world.machine("north", { flags: ["--runs", "2"] });
  await expect.poll(() => world.model.requests.length).toBe(2);
  const { stdout } = await world.brood("pool", "status");
  expect(stdout).toContain(`2 of 2  ${run} all (2 slices)`);
  expect(stdout).not.toContain(`${run}.`);
});

poolTest("it and doctor say when Temporal cannot be reached", async () => {
  const world = await createPoolWorld(servers, {});
  const run = await world.send("run", "Count");
  expect((await world.brood("doctor")).stdout).toMatch(/^ok +Pool .*\nok +PostgreSQL .*\nok +Temporal /m);
  await servers.temporal.stop();
  const [status, doctor] = await Promise.all([world.brood("pool", "status"), world.brood("doctor")]);
  await servers.temporal.start();
  expect(status).toMatchObject({
    status: 2,
    stdout: expect.stringContaining(run),
    stderr: expect.stringContaining("Temporal"),
  });
  expect(doctor).toMatchObject({ status: 1, stdout: expect.stringMatching(/^ok +PostgreSQL .*\nFAULT +Temporal /m) });
});

test("with no pool, doctor says nothing of one, and status says how to get one", async () => {
  const world = await createWorld();
  expect((await world.brood("doctor")).stdout).not.toMatch(/Pool|Temporal|PostgreSQL/);
  expect(await world.brood("pool", "status")).toMatchObject({
    status: 2,
    stderr: expect.stringContaining("brood pool up"),
  });
});
