import { randomBytes } from "node:crypto";
import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect } from "vitest";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";

const servers = useServers();
const NO_MACHINE = /The run waits for a machine, and none is up/g;
const status = async (world, run) => JSON.parse((await world.brood("status", run, "--json")).stdout);
const lastLine = ({ stderr }) => stderr.trim().split("\n").at(-1);

/** A reply that comes once it is let go, and a promise of its request. */
function held(reply) {
  const [asked, released] = [Promise.withResolvers(), Promise.withResolvers()];
  const step = () => {
    asked.resolve();
    return released.promise.then(() => reply);
  };
  return { step, asked: asked.promise, release: released.resolve };
}

describe("run --pool", () => {
  poolTest("prints what a local run does, and a free machine's short wait is no news", async () => {
    const world = await createPoolWorld(servers, { Count: [call("bash", { command: "echo 1 >> a.txt" }), "done"] });
    await world.machine("north");
    const plain = await world.brood("run", "Count", "--pool");
    expect(plain, plain.stderr).toMatchObject({ status: 0, stdout: "done\n" });
    expect(plain.stderr).toMatch(/^run \w+ started on \S+\n/);
    expect(plain.stderr).toMatch(/To merge: brood merge \w+\n/);
    expect(plain.stderr).not.toMatch(/queued|alive|machine-north/);
    expect(lastLine(plain)).toMatch(/^Run \w+ succeeded: /);

    const again = await world.brood("resume", "--message", "Count", "--json");
    expect(again.status, again.stderr).toBe(0);
    expect(only(parseLines(again.stdout), "run.ended")).toMatchObject([{ status: "succeeded" }]);
    rmSync(join(world.store, "pool"), { recursive: true });
    const [listed] = JSON.parse((await world.brood("ls", "--json")).stdout);
    expect(listed).toMatchObject({
      status: "succeeded",
      project: world.cwd,
      title: "Count",
      keptAlive: false,
      pool: {},
    });
    expect(world.exists(join(world.store, "pool"))).toBe(false);
  });

  poolTest("Ctrl-C suspends it, queued or at work, and a closed terminal leaves it going", async () => {
    const reply = held("done");
    const world = await createPoolWorld(servers, { Wait: [reply.step] });
    const queued = world.start("run", "Wait", "--pool");
    const [, run] = await queued.printed(/Run (\w+) is queued/);
    queued.kill("SIGINT");
    const suspended = `Run ${run} is suspended (signal): SIGINT. To go on: brood resume ${run}`;
    expect([(await queued.exited).status, lastLine(queued.output)]).toEqual([130, suspended]);
    expect(queued.output.stderr.match(NO_MACHINE)).toHaveLength(1);

    await world.machine("north");
    const working = world.start("resume", run);
    await reply.asked;
    working.kill("SIGINT");
    expect([(await working.exited).status, lastLine(working.output)]).toEqual([130, suspended]);
    expect(working.output.stderr).not.toMatch(/by itself|alive/);

    const left = world.start("resume", run, "--pool");
    await left.printed(/resumed on/);
    left.kill("SIGHUP");
    expect([(await left.exited).status, lastLine(left.output)]).toEqual([129, expect.stringContaining("goes on in")]);
    expect(await status(world, run)).toMatchObject({ status: "running", pool: { machine: expect.any(String) } });
    reply.release();
    expect(await world.brood("wait", run)).toMatchObject({ status: 0, stdout: "done\n" });
  });

  poolTest("goes on through the death of its machine, and says what it waits for", async () => {
    const reply = held("done");
    const world = await createPoolWorld(servers, { Wait: [reply.step] }, { lease: "2s" });
    const north = await world.machine("north");
    const program = world.start("run", "Wait", "--pool", "--json");
    const { run } = await program.event("model.started");
    await north.destroy();
    await program.printed(NO_MACHINE);
    expect(await status(world, run)).toMatchObject({ status: "queued", keptAlive: false });
    expect((await world.brood("status", run)).stdout).not.toMatch(/brood resume|alive|machine-north/);
    reply.release();
    await world.machine("south");
    expect((await program.exited).status, program.output.stderr).toBe(0);
    expectWhole(program.events());
    expect(program.output.stderr.match(NO_MACHINE)).toHaveLength(1);
  });
});

poolTest("every view takes a run that no machine has begun, or that is to be resumed", async () => {
  const world = await createPoolWorld(servers, { Count: ["done", "again"] });
  const run = await world.send("run", "Count", "--name", "counting", "--keep-alive");
  expect(world.leftovers()).toEqual([]);
  for (const args of [
    "status counting",
    "ls --live",
    "events",
    "report --format md",
    "report -o -",
    "steer last 1 Go",
    "trace",
  ]) {
    const { status, stdout, stderr } = await world.brood(...args.split(" "));
    expect([args, status], stderr).toEqual([args, /steer|trace/.test(args) ? 2 : 0]);
    expect(stdout + stderr, args).toMatch(NO_MACHINE);
  }
  expect(await world.brood("usage")).toMatchObject({ status: 0, stderr: "" });
  const followers = [["wait"], ["watch"], ["events", "-f"], ["watch", "--all"]].map((args) => world.start(...args));
  for (const follower of followers) await follower.printed(NO_MACHINE);
  const north = await world.machine("north");
  for (const { exited } of followers) expect((await exited).status).toBe(0);

  north.program.kill("SIGTERM");
  await north.program.exited;
  await world.send("resume", run, "--message", "More");
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toMatchObject([{ run, status: "queued" }]);
  const waiting = world.start("wait", run);
  await waiting.printed(NO_MACHINE);
  await world.machine("south");
  expect(await waiting.exited).toMatchObject({ status: 0, stdout: "again\n" });
});

poolTest("batch --pool prints its lines in order, and a queued resume holds back those that had failed", async () => {
  let second = httpError(400);
  const script = { First: ["one"], Second: [() => second] };
  const world = await createPoolWorld(servers, script, { files: { "tasks.txt": "First\nSecond\n" } });
  const resultsOf = ({ stdout }) => parseLines(stdout).map(({ status, result }) => result ?? status);
  const program = world.start("batch", "tasks.txt", "--pool");
  await program.printed(NO_MACHINE);
  const north = await world.machine("north");
  expect([(await program.exited).status, resultsOf(program.output)], program.output.stderr).toEqual([
    1,
    ["one", "failed"],
  ]);
  expect(JSON.parse((await world.brood("ls", "--json")).stdout)).toMatchObject([
    { status: "failed", title: "2 tasks from tasks.txt", usage: (await status(world, "last")).usage },
  ]);
  north.program.kill("SIGTERM");
  await north.program.exited;
  second = "two";
  const resumed = world.start("resume");
  await resumed.printed(NO_MACHINE);
  await world.machine("south");
  expect([(await resumed.exited).status, resultsOf(resumed.output)], resumed.output.stderr).toEqual([
    0,
    ["one", "two"],
  ]);
});

poolTest("Ctrl-C while the project is being sent leaves no run", async () => {
  const world = await createPoolWorld(servers, {});
  world.write("large.bin", randomBytes(24_000_000));
  const sending = world.start("run", "Count", "--pool");
  const isPacking = () => world.leftovers().some(({ command }) => /^\S*git /.test(command));
  await expect.poll(isPacking, { interval: 5 }).toBe(true);
  process.kill(-sending.pid, "SIGINT");
  expect(await sending.exited).toMatchObject({ status: 130, stderr: "The run was not sent.\n" });
  expect(await world.sql("SELECT key FROM brood.runs")).toEqual([]);
});

poolTest("the sender's warnings show once, and so does what a machine lacks", async () => {
  const world = await createPoolWorld(servers, { Count: ["done"] }, { lease: "30s" });
  world.write(".brood/config.yaml", JSON.stringify({ worktreeSetup: "true" }));
  const providers = { scripted: { ...world.model.settings.providers.scripted, apiKeyEnv: "NORTH_KEY" } };
  await world.machine("north", { settings: { providers } });
  const program = world.start("run", "Count", "--pool");
  await program.printed(/cannot take it: .*NORTH_KEY/);
  await world.machine("south");
  const { status, stderr } = await program.exited;
  const counts = [/cannot take it/g, /warning:.*brood trust/g].map((pattern) => stderr.match(pattern)?.length);
  expect([status, ...counts], stderr).toEqual([0, 1, 1]);
});

poolTest("a local run stays here, and `resume --all` leaves the pool alone", async () => {
  const world = await createPoolWorld(servers, { Count: ["done"] });
  const { outcome } = await world.run("Count");
  const refusals = [
    ["resume", outcome.run, "--message", "More"],
    ["fork", outcome.run, "--at", "5"],
    ["resume", "--all"],
  ];
  for (const args of refusals)
    expect(await world.brood(...args, "--pool")).toMatchObject({
      status: 2,
      stderr: expect.stringContaining("--pool"),
    });
  await world.send("run", "Count");
  expect(await world.brood("resume", "--all")).toMatchObject({ status: 0, stderr: "There is no run to resume.\n" });
});
