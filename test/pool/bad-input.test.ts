import { cpSync, mkdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect } from "vitest";
import manifest from "../../package.json" with { type: "json" };
import { bash, requestsOf } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { usage } from "../support/model.ts";
import { findProgram } from "../support/needs.ts";
import { createPoolWorld, poolTest, useServers } from "../support/pool.ts";
import { createTrial, SLOWNESS, trialTest } from "../support/pool-trial.ts";
import { freePort } from "../support/ports.ts";
import { startProxies } from "../support/proxy.ts";
import { ROOT } from "../support/world.ts";

const servers = useServers();
const COMMANDS = [
  ["run", "Greet", "--pool"],
  ["pool", "work"],
];

/** A sender and a machine both exit 2 in time, and nothing is queued. */
async function expectRefused(world, pool, cause, { env = {} } = {}) {
  world.write("../wrong.json", JSON.stringify({ pool }));
  const began = performance.now();
  const exits = await Promise.all(COMMANDS.map((args) => world.brood(...args, "--config", "../wrong.json", { env })));
  for (const { status, stdout, stderr } of exits) {
    expect({ status, stdout, stderr }).toEqual({ status: 2, stdout: "", stderr: expect.stringMatching(cause) });
    expect(stderr).not.toMatch(/s3cr|\n +at /);
  }
  expect(performance.now() - began).toBeLessThan(10_000 * SLOWNESS);
}

poolTest("a server that refuses connections, or says nothing, is named", async () => {
  const world = await createPoolWorld(servers, {});
  const closed = `127.0.0.1:${await freePort()}`;
  await expectRefused(
    world,
    { database: `postgres://me:s3cret@${closed}/db` },
    `PostgreSQL database at ${closed}/db cannot be reached.*ECONNREFUSED`,
  );
  await expectRefused(world, { temporal: closed }, `Temporal server at ${closed} cannot be (used|reached)`);
  const { database, temporal, pool } = await startProxies(servers, world.pool);
  for (const proxy of [database, temporal]) proxy.cut("silent");
  await expectRefused(
    world,
    { database: pool.database.replace("brood@", "brood:s3cret@") },
    /PostgreSQL database at .* cannot be reached.*timeout/,
  );
  await expectRefused(
    world,
    { temporal: pool.temporal },
    `Temporal server at ${pool.temporal} cannot be (used|reached)`,
  );
  expect(await world.sql("SELECT FROM brood.runs")).toEqual([]);
});

poolTest("a wrong password, a missing one, an unknown database and an unknown namespace are named", async () => {
  const world = await createPoolWorld(servers, {});
  await servers.postgres.createGuest("s3cret/right");
  const as = (user) => ({ database: world.pool.database.replace("brood@", `${user}@`) });
  await expectRefused(world, as("guest:s3cret%2Fwrong"), 'refused: password authentication failed for user "guest"');
  await expectRefused(world, as("guest"), "wants a password, and its URL has none");
  await expectRefused(world, { database: `${world.pool.database}_not` }, /database "test_\w+_not" does not exist/);
  await expectRefused(
    world,
    { database: `${as("guest:s3cret").database}?sslrootcert=gone.pem` },
    /pool\.database: .*gone\.pem/,
  );
  const env = { TEMPORAL_NAMESPACE: "nowhere" };
  await expectRefused(world, as("guest:s3cret%2Fright"), /Temporal server .*nowhere is not found/, { env });
});

poolTest("a database of a newer schema is refused by name", async () => {
  const world = await createPoolWorld(servers, {});
  await world.send("run", "Greet");
  await world.sql("UPDATE brood.version SET version = 99");
  await expectRefused(world, {}, /has the schema of a newer Brood \(99, not \d+\)/);
});

poolTest("a missing package is named, with the one command that installs all that is needed", async () => {
  const world = await createPoolWorld(servers, {});
  const install = join(world.folder, "install");
  for (const path of ["dist", "package.json"]) cpSync(join(ROOT, path), join(install, path), { recursive: true });
  for (const name of Object.keys(manifest.dependencies ?? {})) {
    mkdirSync(join(install, "node_modules", name, ".."), { recursive: true });
    symlinkSync(join(ROOT, "node_modules", name), join(install, "node_modules", name));
  }
  const peers = Object.entries(manifest.peerDependencies).map(([name, range]) => `'${name}@${range}'`);
  const wanted = [peers.filter((peer) => /pg|client/.test(peer)), peers.filter((peer) => /pg|temporalio/.test(peer))];
  for (const [index, args] of COMMANDS.entries()) {
    const { status, stderr } = await world.spawn([process.execPath, join(install, "dist/brood.js"), ...args]).exited;
    expect({ status, stderr }).toEqual({ status: 2, stderr: expect.stringContaining("A pool needs the package pg") });
    expect(
      /npm install --global (.*)/
        .exec(stderr)[1]
        .split(/ (?=')/)
        .sort(),
    ).toEqual(wanted[index].sort());
  }
});

trialTest("a run of a newer format is left to another machine, and says so", async () => {
  const trial = await createTrial(servers);
  const run = await trial.send("run", "Greet");
  await trial.sql("UPDATE brood.runs SET format = format + 1");
  const north = await trial.machine("north");
  await north.program.printed(/is left to another machine: .*newer/);
  expect(await trial.brood("status", run)).toMatchObject({ status: 2, stderr: expect.stringContaining("newer") });
  expect(await trial.rowOf(run)).toMatchObject({ epoch: 0, seq: 0 });
});

const keyed = ({ model }) => ({
  providers: { scripted: { ...model.settings.providers.scripted, apiKeyEnv: "LAB_KEY" } },
});

trialTest("a machine that lacks a key leaves the run to one that has it", async () => {
  const trial = await createTrial(servers);
  await trial.machine("north", { settings: keyed(trial) });
  const run = await trial.send("run", "Work");
  await expect.poll(async () => (await trial.ok("status", run)).stdout).toMatch(/cannot take it: .*LAB_KEY/);
  await trial.machine("south", { settings: keyed(trial), env: { LAB_KEY: "key-0123456789" } });
  await trial.expectDone(run);
  expect(trial.calls()[0]).toBe("one south");
});

trialTest("when no machine has the key, the program or the sandbox, the run is suspended with the reason", async () => {
  const runtimes = { pi: { protocol: "pi", command: ["pi"] } };
  const files = { "a.txt": "", ".brood/agents/other.md": "---\ndescription: Runs in Pi\nruntime: pi\n---\n" };
  const trial = await createTrial(servers, { files, settings: { runtimes } });
  await trial.ok("trust");
  const bin = join(trial.folder, "bin");
  mkdirSync(bin);
  for (const name of ["git", "bash", "sh"]) symlinkSync(findProgram(name), join(bin, name));
  const providers = { lab: keyed(trial).providers.scripted };
  await trial.machine("north", {
    settings: { providers: { ...trial.model.settings.providers, ...providers } },
    env: { PATH: bin },
  });
  const lacks = [
    [["--model", "lab/model"], /LAB_KEY/],
    [["--agent", "other"], /\bpi\b/],
    [["--sandbox"], /The sandbox cannot start/],
  ];
  const runs = [];
  for (const [flags] of lacks) runs.push(await trial.send("run", "Greet", ...flags));
  for (const [index, run] of runs.entries()) {
    const { stderr } = await trial.brood("wait", run);
    expect(stderr).toMatch(/No machine could start the run/);
    expect(stderr).toMatch(lacks[index][1]);
    await trial.expectOver(run, { notices: ["suspended"] });
  }
  expect(trial.model.requests).toEqual([]);
});

trialTest("a resume that no machine can make is told too, and gives its message back", async () => {
  const trial = await createTrial(servers);
  await trial.machine("north");
  const run = await trial.send("run", "Greet");
  await trial.ok("wait", run);
  const { stderr } = await trial.brood("resume", run, "--model", "nowhere/model", "--message", "And again");
  expect(stderr).toMatch(/No machine could start the run.*nowhere.*has reached no agent: And again/s);
  await trial.expectOver(run, { notices: ["succeeded", "suspended"] });
});

trialTest("a task and a result come back whole, whatever is in them", async () => {
  const odd = `'); DROP SCHEMA brood CASCADE; -- "$1" \\u0000 \\n \n \u2028 é 😀`;
  const task = `Echo ${odd}`.padEnd(4 * 1024 * 1024 - 100, " x").concat("end");
  const answer = `${odd} \0 \ud83d ${"y".repeat(4 * 1024 * 1024)}`;
  const trial = await createTrial(servers, {
    script: {
      Echo: [
        [bash("printf 'a\\0b'"), usage(null)],
        [answer, usage(null)],
      ],
    },
  });
  const providers = { scripted: { ...trial.model.settings.providers.scripted, contextWindow: 9_000_000 } };
  await trial.machine("north", { settings: { providers } });
  const name = await trial.brood("run", "Greet", "--pool", "--name", odd);
  expect(name).toMatchObject({ status: 2, stderr: expect.stringContaining("name") });
  const run = (await trial.ok("run", "--pool", "--detach", { input: task })).stdout.trim();
  await trial.ok("wait", run);
  await trial.expectOver(run, { notices: ["succeeded"] });
  const events = await trial.journal(run);
  expect([events[0].plan.task === task, requestsOf(trial, "Echo")[0].task.includes(task)]).toEqual([true, true]);
  const { result } = only(events, "agent.ended")[0];
  expect([result.slice(0, 100), result.length]).toEqual([answer.slice(0, 100), answer.length]);
});
