import { expect, test } from "vitest";
import { startCollector } from "../support/collector.ts";
import { needs } from "../support/needs.ts";
import { createStory, TRACE_ID, USAGE } from "../support/story.ts";
import { exportStored } from "./export.ts";
import { startJaeger } from "./jaeger.ts";

needs("jaeger-all-in-one")("Jaeger finds a run by its name, a task's id and a command's exit status", async () => {
  const jaeger = await startJaeger();
  const story = createStory();
  const jobs = [{ task: "Port it", id: "pkg/billing" }, { task: "Port the rest" }];
  const endRun = story.run({ plan: { kind: "batch", file: "tasks.csv", jobs }, flags: { name: "migration" } });
  for (const agent of ["1", "2"]) {
    story.create(agent, "Port");
    const endAttempt = story.attempt(agent);
    story.reply(agent, "Testing");
    if (agent === "1") story.delegate("1.1", "Look");
    else story.call(agent, "bash", {})({ status: "error", exitStatus: 7 });
    endAttempt();
  }
  endRun();
  const { spans: count } = await exportStored(story.view, jaeger.env);
  await expect.poll(() => jaeger.spansOf(TRACE_ID)).toHaveLength(count);

  for (const tags of [
    { "brood.run.name": "migration" },
    { "brood.task.id": "pkg/billing" },
    { "process.exit.code": "7" },
  ])
    expect(await jaeger.search(tags)).toEqual([TRACE_ID]);
  expect(await jaeger.search({ "brood.task.id": "3" })).toEqual([]);
  const spans = (await jaeger.spansOf(TRACE_ID)).filter(({ name }) => name.startsWith("invoke_"));
  expect(spans.map(({ name, tags }) => [name, tags["brood.task.id"], tags["brood.total.cost_usd"]]).sort()).toEqual([
    ["invoke_agent general", "pkg/billing", "0.01"],
    ["invoke_agent lead [pkg/billing]", "pkg/billing", "0.01"],
    ["invoke_agent lead", "2", "0.01"],
    ["invoke_workflow migration", undefined, "0.03"],
  ]);
});

test("a total covers its own span's requests, across a restart, a rename and a supervisor's death", async () => {
  const story = createStory();
  const endRun = story.run();
  story.create("1", "Work");
  for (const replies of [2, 1]) {
    const endAttempt = story.attempt("1");
    for (let count = 0; count < replies; count++) story.reply("1", "Working");
    endAttempt({ status: "interrupted" });
  }
  endRun({ status: "suspended" });
  story.run({ flags: { name: "again" } });
  story.attempt("1");
  story.request("1")({ usage: { ...USAGE, cost: null } });
  story.request("1")({ reply: { model: "anthropic/sonnet", parts: [] } });
  story.die();

  const collector = await startCollector();
  await exportStored(story.view, collector.env);
  const totals = collector.named("invoke_").map(({ name, attributes }) => {
    expect(Object.keys(attributes).filter((key) => /^(gen_ai\.usage|brood\.cost)/.test(key))).toEqual([]);
    return [name, ...["input_tokens", "cost_usd", "incomplete"].map((key) => attributes[`brood.total.${key}`])];
  });
  expect(totals).toEqual([
    ["invoke_agent lead", 2400, 0.02, undefined],
    ["invoke_agent lead", 1200, 0.01, undefined],
    ["invoke_workflow brood", 3600, 0.03, undefined],
    ["invoke_agent lead", 1200, undefined, true],
    ["invoke_workflow again", 1200, undefined, true],
  ]);
});
