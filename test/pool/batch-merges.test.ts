import { expect } from "vitest";
import { bash, userTexts } from "../support/calls.ts";
import { httpError } from "../support/model.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { createBatchWorld, numberOf } from "./batch-support.ts";

const servers = useServers();

poolTest("a batch that is merged between two starts goes on, and says what stays of a fresh task", async () => {
  let isResumed = false;
  const world = await createBatchWorld(servers, 2, (request) => {
    const [number, isFresh] = [numberOf(request), userTexts(request).join().includes("Afresh")];
    if (request.turn === 0) return bash(`echo one >> task-${number}${isFresh ? "-afresh" : ""}`);
    if (number === 1) return isFresh ? "ok" : httpError(400, "No");
    if (!isResumed) return { fault: "silent" };
    return request.turn === 1 ? bash("echo two >> task-2") : "ok";
  });
  await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--concurrency", "2");
  await expect.poll(() => world.sql("SELECT FROM brood.tasks WHERE is_ended")).toHaveLength(1);
  await expect.poll(() => world.model.requests.length).toBe(4);
  expect((await world.brood("suspend", run)).status).toBe(0);
  expect((await world.brood("merge", run, "1")).status).toBe(0);

  isResumed = true;
  const resumed = await world.brood("resume", run, "--fresh", "--message", "Afresh");
  expect(resumed.stderr).toMatch(/The earlier work of agent 1 stays in your files/);
  expect((await world.brood("merge", run, "--branch", "all")).status).toBe(0);
  expect(world.git("diff", "--name-only", "main", "all")).toBe("task-1-afresh\ntask-2\n");
  expect(world.git("show", "all:task-2")).toBe("one\ntwo\n");
});
