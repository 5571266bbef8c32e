import { hostname } from "node:os";
import { expect } from "vitest";
import { bash } from "../support/calls.ts";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { createBatchWorld, meeting, numberOf, tasksUpTo } from "./batch-support.ts";

const servers = useServers();

poolTest("a batch spreads, and has one ordered output, one journal, one trace and one merge", async () => {
  // Four requests at once take both machines.
  const meet = meeting(4);
  const world = await createBatchWorld(servers, 6, async (request) => {
    if (request.turn > 0) return `did ${numberOf(request)}`;
    await meet();
    return bash('echo "$MACHINE" > "task-$BROOD_TASK"');
  });
  const collector = await startCollector();
  await world.machines(["north", "south"], {
    env: collector.env,
    settings: { notify: { command: `cat >> ${world.folder}/notices` } },
  });
  const run = await world.send("batch", "tasks.txt", "--concurrency", "2");
  const waited = await world.brood("wait", run);
  expect(waited.status, waited.stderr).toBe(0);
  const lines = parseLines(waited.stdout);
  expect(lines.map(({ task, agent, result }) => [task, agent, result])).toEqual(
    tasksUpTo(6).map((task, index) => [task, `${index + 1}`, `did ${index + 1}`]),
  );

  const events = await world.journal(run);
  expectWhole(events);
  const hostsOf = (type) => only(events, type).map(({ host }) => host);
  expect([hostsOf("run.started"), hostsOf("slice.started")]).toEqual([[hostname()], [hostname(), hostname()]]);
  expect(events.at(-1).usage.input).toBe(lines.reduce((sum, { usage }) => sum + usage.input, 0));
  const spans = events.filter(({ type, span }) => span && type.endsWith(".started")).length;
  await expect.poll(() => collector.spans.length, { timeout: 20_000 }).toBeGreaterThanOrEqual(spans);
  expectTraceOf(events, collector.spans);
  expect(parseLines((await world.brood("ls", "--json")).stdout)).toHaveLength(1);
  await expect.poll(() => world.sql("SELECT FROM brood.runs WHERE NOT is_delivered")).toEqual([]);
  expect(parseLines(world.read("../notices"))).toMatchObject([{ run, event: "ended" }]);

  const merged = await world.brood("merge", run);
  expect(merged.status, merged.stderr).toBe(0);
  expect(new Set(lines.map(({ id }) => world.read(`task-${id}`)))).toEqual(new Set(["north\n", "south\n"]));
  const landed = await world.brood("merge", run, "--branch", "all");
  expect(landed.status, landed.stderr).toBe(0);
  expect(world.git("rev-list", "--count", "main..all")).toBe("6\n");
});

poolTest("a task that cannot run is named by its line: by the sender, or for its model by a machine", async () => {
  const world = await createBatchWorld(servers, 1, () => "ok", { lease: "2s" });
  const write = (fields) =>
    world.write("tasks.jsonl", `{"task":"Task 1"}\n${JSON.stringify({ task: "Task 2", ...fields })}`);
  for (const fields of [{ agent: "nobody" }, { cwd: "nowhere" }]) {
    write(fields);
    const { status, stderr } = await world.brood("batch", "tasks.jsonl", "--pool");
    expect([status, stderr]).toEqual([2, expect.stringMatching(/tasks.jsonl:2: .*(nobody|nowhere)/)]);
  }
  expect(await world.sql("TABLE brood.runs")).toEqual([]);

  write({ model: "nobody/big" });
  await world.machines(["north"]);
  expect((await world.brood("batch", "tasks.jsonl", "--pool")).stderr).toMatch(/tasks.jsonl:2: Unknown provider/);
  expect(world.model.requests).toEqual([]);
});

poolTest("a slice's spans that did not arrive show in the batch's status, until the trace is sent again", async () => {
  let isRefusing = true;
  const collector = await startCollector((_, { body }) => isRefusing && body.includes('"chat ') && { status: 400 });
  const world = await createBatchWorld(servers, 1, () => "ok");
  await world.machines(["north"], { env: collector.env });
  const run = await world.send("batch", "tasks.txt", "--read-only");
  await world.brood("wait", run);
  const status = async () => (await world.brood("status", run)).stderr;
  await expect.poll(status).toMatch(/In a slice of the batch: .*did not arrive/);
  isRefusing = false;
  expect((await world.brood("trace", run, { env: collector.env })).status).toBe(0);
  expect(await status()).not.toMatch(/did not arrive/);
});

poolTest("a task that only reads leaves no work, unless a hook has changed its files", async () => {
  const command = 'test "$BROOD_TASK" = 1 || echo hooked >> a.txt';
  const settings = { hooks: { Stop: [{ hooks: [{ type: "command", command }] }] } };
  const world = await createBatchWorld(servers, 2, () => "ok", { settings, files: { "a.txt": "start\n" } });
  await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt");
  await world.brood("wait", run);
  const events = await world.journal(run);
  expect(["1", "2"].map((agent) => only(events, "worktree.closed", { agent })[0].files)).toEqual([[], ["a.txt"]]);
  expect((await world.brood("merge", run)).status).toBe(0);
  expect(world.read("a.txt")).toBe("start\nhooked\n");
});
