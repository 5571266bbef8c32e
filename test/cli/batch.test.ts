import { expect, onTestFinished, test, vi } from "vitest";
import { printResults } from "../../cli/output/results.ts";
import { expectWhole, parseLines } from "../support/journal.ts";
import { call, httpError } from "../support/model.ts";
import { createStory } from "../support/story.ts";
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

test("a row's line has its id, its agent and the usage of all below it, over every start", async () => {
  let isFixed = false;
  const world = await createWorld(
    {
      Parent: [call("delegate", { task: "Quick" }), "parent"],
      Quick: ["quick"],
      Bad: ({ turn }) => (turn === 0 ? call("ls", {}) : isFixed ? "fixed" : httpError(400, "No")),
    },
    { files: { "tasks.csv": "\uFEFFID;Task\r\n007;Parent\r\n;Bad\r\n" } },
  );
  await world.brood("batch", "tasks.csv");
  isFixed = true;
  const lines = parseLines((await world.brood("resume")).stdout);
  expect(lines).toMatchObject([
    { id: "007", agent: "1", result: "parent" },
    { id: "2", agent: "2", result: "fixed" },
  ]);
  const events = await world.journal();
  const inputOf = (...agents) =>
    events
      .filter(({ type, agent }) => type === "model.ended" && agents.includes(agent))
      .reduce((sum, { usage }) => sum + (usage?.input ?? 0), 0);
  expect(inputOf("1.1")).toBeGreaterThan(0);
  expect(lines.map(({ usage }) => usage.input)).toEqual([inputOf("1", "1.1"), inputOf("2")]);
  expect(lines[0].usage.input + lines[1].usage.input).toBe(events.at(-1).usage.input);
});

test.for(["ended", "died"])("a failure is not printed while a resume takes over a run that %s", async (how) => {
  const story = createStory();
  const endRun = story.run({ plan: { kind: "batch", file: "/tasks.txt", jobs: [{ task: "Bad" }] }, pid: 2 ** 30 });
  story.create("1", "Bad");
  story.add("agent.ended", { agent: "1", status: "failed", cause: "turns" });
  if (how === "ended") endRun({ status: "failed" });
  const written = vi.spyOn(process.stdout, "write").mockImplementation((_text, done) => done());
  onTestFinished(() => written.mockRestore());
  const view = {
    ...story.view,
    isSupervised: () => true,
    async *follow() {
      story.run({ pid: process.pid });
      yield story.events;
      story.add("agent.continued", { agent: "1", parentToolCallId: null, by: null });
      story.add("agent.ended", { agent: "1", status: "succeeded", result: "fixed" });
      yield story.events;
    },
  };
  await printResults(view, { after: 0 });
  expect(brief(written.mock.calls.map(([text]) => text).join(""))).toEqual(["Bad succeeded fixed"]);
});
