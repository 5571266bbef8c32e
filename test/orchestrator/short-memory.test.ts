import { expect, test } from "vitest";
import { delegate } from "../support/calls.ts";
import { only } from "../support/journal.ts";
import { createWorld } from "../support/world.ts";

/** A test cannot fill the machine's memory. So Node's figure for what is free comes from a file, in megabytes. */
const FREE_FROM_FILE = `
  require("node:os").freemem = () => require("node:fs").readFileSync(__dirname + "/free", "utf8") * 2 ** 20;`;

async function shortWorld(script, files = {}) {
  const world = await createWorld(script, { files: { "short.cjs": FREE_FROM_FILE, free: "50", ...files } });
  return [world, { env: { NODE_OPTIONS: `--require ${world.cwd}/short.cjs` } }];
}

test("while memory is short one agent works, status says why the others wait, and they start once it is freed", async () => {
  const [first, all] = [Promise.withResolvers(), Promise.withResolvers()];
  let asked = 0;
  const Task = async () => {
    if (++asked === 3) all.resolve();
    first.resolve();
    await all.promise;
    return "done";
  };
  const [world, options] = await shortWorld({ Task }, { "tasks.txt": "Task 1\nTask 2\nTask 3\n" });
  const batch = world.start("batch", "tasks.txt", options);
  await first.promise;

  const { stdout } = await world.brood("status");
  expect(stdout).toContain(
    "Memory is short: 50 MB is free. 2 agents wait for a slot until others end or more is free.",
  );
  const { agents } = JSON.parse((await world.brood("status", "--json")).stdout);
  expect(agents.map(({ state, waitsForMemory }) => [state, waitsForMemory])).toEqual([
    ["model", undefined],
    ["queued", true],
    ["queued", true],
  ]);
  expect(asked).toBe(1);

  world.write("free", "20000");
  const { status, stderr } = await batch.exited;
  expect(status).toBe(0);
  expect(stderr.match(/warning: Memory is short/g)).toHaveLength(1);
  expect((await world.brood("status")).stdout).not.toContain("Memory is short");
});

test("a tree ends although memory stays short: its children work one after another", async () => {
  const [world, options] = await shortWorld({ Lead: [[delegate("Part"), delegate("Part")], "done"], Part: ["ok"] });
  const { outcome, events } = await world.run("Lead", options);
  expect(outcome.status).toBe("succeeded");
  const seqOf = (type, agent) => only(events, type, { agent })[0].seq;
  expect(seqOf("attempt.started", "1.2")).toBeGreaterThan(seqOf("attempt.ended", "1.1"));
});
