import { expect, test } from "vitest";
import { expectWhole, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { createWorld } from "../support/world.ts";

const script = {
  Quick: ["quick"],
  Slow: [call("bash", { command: "touch held; sleep 600" }), "slow"],
  Bad: [httpError(400, "No")],
};
const brief = (stdout) => parseLines(stdout).map(({ task, status, result }) => `${task} ${status} ${result}`);

test("a line waits only for those before it, and resume and wait print them all", async () => {
  const world = await createWorld(script, { files: { "tasks.txt": "Quick 1\nSlow\nQuick 2\n" } });
  const batch = world.start("batch", "tasks.txt");
  await batch.printed(/"result":"quick"/);
  await batch.printed(/\[3 \S+ succeeded/);
  await expect.poll(() => world.exists("held")).toBe(true);
  batch.kill("SIGTERM");
  expect(brief((await batch.exited).stdout)).toEqual(["Quick 1 succeeded quick"]);

  const resumed = await world.brood("resume");
  expect(brief(resumed.stdout)).toEqual(["Quick 1 succeeded quick", "Slow succeeded slow", "Quick 2 succeeded quick"]);
  expect(await world.brood("wait")).toMatchObject({ status: 0, stdout: resumed.stdout });
});

test("a failed task has its cause and stops no other, and a resume prints its new outcome", async () => {
  let isFixed = false;
  const files = { "tasks.txt": "Bad\nQuick\n" };
  const world = await createWorld({ ...script, Bad: () => (isFixed ? "fixed" : httpError(400, "No")) }, { files });
  const { status, stdout } = await world.brood("batch", "tasks.txt");
  expect(status).toBe(1);
  expect(parseLines(stdout)).toMatchObject([{ status: "failed", cause: "bad_request" }, { status: "succeeded" }]);
  isFixed = true;
  expect(brief((await world.brood("resume")).stdout)).toEqual(["Bad succeeded fixed", "Quick succeeded quick"]);
});

test("an aborted batch has a line for each task, even one that never began", async () => {
  const world = await createWorld(script, { files: { "tasks.txt": "Slow\nQuick 1\nQuick 2\n" } });
  const batch = world.start("batch", "tasks.txt", "--concurrency", "1");
  await batch.printed(/sleep 600/);
  await world.brood("abort", "last");
  const { status, stdout } = await batch.exited;
  expect([status, ...parseLines(stdout).map((line) => line.status)]).toEqual([1, "aborted", "aborted", "aborted"]);
});

test("an unknown agent is named by its line before anything runs", async () => {
  const files = { "tasks.jsonl": '{"task":"Quick","agent":"scout"}\n\n{"task":"Quick","agent":"scuot"}\n' };
  const world = await createWorld(script, { files });
  const { status, stderr } = await world.brood("batch", "tasks.jsonl");
  expect([status, stderr, world.model.requests]).toEqual([2, expect.stringMatching(/jsonl:3: .*scuot.*scout/), []]);
});

test("a long batch queues 1,000 tasks, takes in another for each that ends, and has a line for all", async () => {
  const world = await createWorld(() => call("bash", { command: "sleep 600" }), {
    files: { "tasks.txt": "Slow\n".repeat(1100) },
  });
  const agentCount = async () => JSON.parse((await world.brood("status", "--json")).stdout).agents.length;
  const batch = world.start("batch", "tasks.txt", "--concurrency", "1");
  await batch.printed(/sleep 600/);
  await world.brood("abort", "last", "2");
  await batch.printed(/\[1002 \S+ started/);
  batch.kill("SIGTERM");
  await batch.exited;
  expect(await agentCount()).toBe(1002);

  await world.brood("abort", "last", "3");
  const resumed = world.start("resume");
  await resumed.printed(/\[1003 \S+ started/);
  await world.brood("abort", "last");
  expect(brief((await resumed.exited).stdout)).toEqual(Array(1100).fill("Slow aborted null"));
  expect(await agentCount()).toBe(1003);
  expectWhole(await world.journal());
});
