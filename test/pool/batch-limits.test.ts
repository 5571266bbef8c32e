import { expect } from "vitest";
import { requestsOf, userTexts } from "../support/calls.ts";
import { expectWhole, only, parseLines } from "../support/journal.ts";
import { httpError, usage } from "../support/model.ts";
import { poolTest, useServers } from "../support/pool.ts";
import { createBatchWorld, meeting, numberOf } from "./batch-support.ts";

const servers = useServers();
const statuses = ({ stdout }) => parseLines(stdout).map(({ status }) => status);

poolTest("the machines share one budget, and a resume with a larger one finishes the batch", async () => {
  const meet = meeting(2);
  const world = await createBatchWorld(servers, 12, () => meet().then(() => ["ok", usage({ input: 90, output: 10 })]));
  await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1", "--max-tokens", "400");
  await world.brood("wait", run);
  expect((await world.journal(run)).at(-1)).toMatchObject({ status: "suspended", cause: "budget" });
  // The other machine may have had a request under way.
  expect([4, 5]).toContain(world.model.requests.length);

  const resumed = await world.brood("resume", run, "--max-tokens", "5000");
  expect(statuses(resumed), resumed.stderr).toEqual(Array(12).fill("succeeded"));
  expect(world.model.requests).toHaveLength(12);
  expectWhole(await world.journal(run));
});

poolTest("a rate limit that one machine meets pauses the other", async () => {
  const meet = meeting(2);
  const world = await createBatchWorld(servers, 4, async (request) => {
    await meet();
    if (numberOf(request) === 1 && request.retries === 0)
      return httpError(429, "Slow down", { headers: { "retry-after": "5" } });
    if (numberOf(request) === 2)
      await expect.poll(() => world.sql("SELECT FROM brood.events WHERE body LIKE '%rate_limit%'")).not.toEqual([]);
    return "ok";
  });
  await world.machines(["north", "south"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1");
  expect((await world.brood("wait", run)).status).toBe(0);
  const events = await world.journal(run);
  const [limited] = only(events, "model.ended", { agent: "1" });
  const [next] = only(events, "model.started", { agent: "3" });
  expect(next.slice).not.toBe(limited.slice);
  expect(Date.parse(next.time) - Date.parse(limited.time)).toBeGreaterThan(4900);
});

poolTest(
  "the first ten failures are counted over all slices, and a message or a fresh start reaches them",
  async () => {
    const meet = meeting(4);
    const world = await createBatchWorld(servers, 30, async (request) => {
      await meet();
      const heard = userTexts(request).join();
      const isRight =
        numberOf(request) === 3 ? heard.includes("Afresh") : heard.includes("Mend") || numberOf(request) > 20;
      return isRight ? "ok" : httpError(400, "Not like that");
    });
    await world.machines(["north", "south"]);
    const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "2");
    const first = await world.brood("wait", run);
    expect(first.stderr).toMatch(/The first 10 tasks all failed.*Not like that/s);
    expect((await world.journal(run)).at(-1)).toMatchObject({ status: "suspended", cause: "failures" });

    // Those that had not ended get no message, and fail now.
    const second = await world.brood("resume", run, "--message", "Mend it");
    expect(statuses(second).slice(0, 4), second.stderr).toEqual(["succeeded", "succeeded", "failed", "succeeded"]);
    expect(second.stderr).toMatch(/The message goes only to the tasks that have failed/);
    expect(statuses(second)).toHaveLength(30);

    const third = await world.brood("resume", run, "--fresh", "--message", "Afresh. Mend it");
    expect(statuses(third), third.stderr).toEqual(Array(30).fill("succeeded"));
    expect(userTexts(requestsOf(world, "Task 3\n").at(-1))).toEqual([expect.stringMatching(/Task 3\n\nAfresh/)]);
    expectWhole(await world.journal(run));
  },
);

poolTest("a time limit suspends the whole batch, and --max-failures counts all its tasks", async () => {
  let isQuick = false;
  const world = await createBatchWorld(servers, 40, () => (isQuick ? httpError(400, "No") : { fault: "silent" }));
  await world.machines(["north"]);
  const run = await world.send("batch", "tasks.txt", "--read-only", "--concurrency", "1", "--timeout", "3s");
  await world.brood("wait", run);
  expect((await world.journal(run)).at(-1)).toMatchObject({ status: "suspended", cause: "timeout" });
  isQuick = true;
  const resumed = await world.brood("resume", run, "--timeout", "1h", "--max-failures", "2");
  expect(resumed.stderr).toMatch(/2 of 40 tasks failed, and --max-failures is 2/);
  expect(statuses(resumed)).toEqual(["failed", "failed"]);
});
