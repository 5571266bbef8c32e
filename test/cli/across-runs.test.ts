import { cpSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { checkName } from "../../orchestrator/runs/name.ts";
import { Runs } from "../../orchestrator/runs/runs.ts";
import { createRunFolder, listRunFolders } from "../../orchestrator/store/folders.ts";
import { RunWriter } from "../../orchestrator/store/run-writer.ts";
import { only } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

test.for(["", " ", "last", "a\nb", "a\x1b[2J", "a\u202eb", " a", "x".repeat(101)])("%j is no name", (name) => {
  expect(() => checkName(name)).toThrow(/^--name /);
});

test("a name finds the newest run that has it now, this project's first, and never an id's prefix", async () => {
  const world = await createWorld();
  async function store(project, id, ...names) {
    const run = createRunFolder(world.store, project, id);
    const writer = RunWriter.create(run);
    const plan = { kind: "task", task: "Work" };
    for (const name of names) writer.record({ type: "run.started", span: name, plan, budget: {}, flags: { name } });
    await writer.close();
    return () => writeFileSync(join(run.folder, "journal.db"), "Not a database");
  }
  await store(world.cwd, "aaaaaaaaa1", "nightly");
  const damageNewer = await store(world.cwd, "aaaaaaaaa2", "nightly");
  await store(world.cwd, "aaaaaaaaa3", "nightly", "42");
  await store("/elsewhere", "4200000000", "nightly");
  await store("/elsewhere", "bbbbbbbbb1", "aaaaaaaaa1");
  await store("/elsewhere", "bbbbbbbbb2", "../far away");
  (await store(world.cwd, "ccccccccc1", "other"))();

  const runs = new Runs({ cwd: world.cwd, env: world.env, warn() {} });
  const found = await Promise.all(["nightly", "42", "420", "aaaaaaaaa1", "../far away"].map((name) => runs.find(name)));
  expect(found).toEqual(["aaaaaaaaa2", "aaaaaaaaa3", "4200000000", "aaaaaaaaa1", "bbbbbbbbb2"]);
  await expect(runs.find("night")).rejects.toThrow('There is no run "night"');
  damageNewer();
  await expect(runs.read(await runs.find("nightly"))).rejects.toThrow("Run aaaaaaaaa2 is damaged");
});

test("names show in ls and status, and usage adds up what the runs say", async () => {
  const script = { Lead: [call("delegate", { task: "Child" }), "Done"], Child: [httpError(400)], Free: ["Done"] };
  const world = await createWorld(script);
  const [[provider, { price: _, ...unpriced }]] = Object.entries(world.model.settings.providers);
  world.configure({ providers: { [provider]: unpriced } });
  const free = await world.run("Free");
  world.configure({ providers: { [provider]: { ...unpriced, price: { input: 1000, output: 0 } } } });
  expect((await world.brood("run", "Lead", "--name", "night ly")).stderr).toMatch(/succeeded.* 1 child failed\.\n$/);
  const json = async (...args) => JSON.parse((await world.brood(...args, "--json")).stdout);
  const paid = await json("status", "night ly");
  expect(paid).toMatchObject({ name: "night ly", usage: { cost: paid.usage.input / 1000 } });
  expect((await world.brood("status", "night ly")).stdout).toContain(`Run ${paid.run} (night ly): succeeded`);
  expect((await world.brood("ls")).stdout).toMatch(new RegExp(`^RUN +NAME +STATUS.*\n${paid.run} +night ly +succ`));

  cpSync(listRunFolders(world.store)[0].folder, createRunFolder(world.store, "/elsewhere").folder, { recursive: true });
  const damaged = createRunFolder(world.store, "/elsewhere");
  const ms = expect.toSatisfy((ms) => ms > 0);
  expect(await json("usage", "--by", "name", "--since", "1h")).toEqual([
    { key: "night ly", agents: 2, succeeded: 1, ms, usage: paid.usage },
    { key: "(no name)", agents: 1, succeeded: 1, ms, usage: free.outcome.usage },
  ]);
  const text = await world.brood("usage", "--by", "prompt");
  const [{ prompt }] = only(free.events, "attempt.started");
  expect(text.stdout).toMatch(new RegExp(`lead ${prompt} +2 +2 \\(100%\\).* ≥\\$.*\nTotal +3 +2 \\(66%\\)`, "s"));
  expect(text).toMatchObject({ status: 0, stderr: expect.stringContaining(`leave out run ${damaged.id}`) });
  expect(await world.brood("usage", "--here", "--since", "0s", "--json")).toMatchObject({ stdout: "[]\n", stderr: "" });
  expect(await world.brood("usage", "--by", "cost")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/--by.*day/),
  });
  expect(await world.brood("usage", "--since", "7")).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/unit/),
  });
});
