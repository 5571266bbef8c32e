import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { createStory } from "../support/story.ts";
import { exportLive, exportStored } from "./export.ts";

/** Adds a start with three spans, and returns the `seq` before it. */
function addStart(story, fields = {}) {
  const after = story.events.length;
  const endRun = story.run(fields);
  const endAttempt = story.attempt("1");
  story.reply("1", "Working");
  endAttempt();
  endRun({ status: "suspended" });
  return after;
}

test("a resume exports what the dead supervisor left open, and nothing twice", async () => {
  const story = createStory();
  const endDeadRun = story.run();
  story.create("1", "Work");
  const endDeadAttempt = story.attempt("1");
  story.reply("1", "Thinking");
  story.add("recovery", { agent: "1", cause: "loop", action: "nudge" });
  const endDeadCall = story.call("1", "bash", {});
  story.die();
  const collector = await startCollector();
  await exportLive(story.view, 0, collector.env);
  expect(collector.spans.map(({ name }) => name)).toEqual(["chat sonnet"]);

  const after = story.events.length;
  const endRun = story.run();
  const resumed = exportLive(story.view, after, { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "10" });
  endDeadCall({ status: "interrupted" });
  endDeadAttempt({ status: "interrupted" });
  endDeadRun({ status: "suspended", cause: "crash" });
  await expect.poll(() => collector.spans.length).toBe(4);
  story.attempt("1")();
  endRun();

  expect(await resumed).toBeUndefined();
  expectTraceOf(story.events, collector.spans);
  expect(collector.named("invoke_agent")[0].events).toHaveLength(1);
});

test("a resume sends what a collector that was down has missed, and only that", async () => {
  let isDown = true;
  const [story, collector] = [createStory(), await startCollector((number) => isDown && number > 1 && { status: 503 })];
  const env = { ...collector.env, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "1" };
  const warning = await exportLive(story.view, addStart(story), env, { graceMs: 1000 });
  expect(warning).toContain("2 spans may not have arrived, since the collector answered 503");
  expect(await exportLive(story.view, addStart(story), env, { graceMs: 300 })).toMatch(/(at least 4|5) spans may not/);
  isDown = false;
  expect(await exportLive(story.view, addStart(story), env)).toBeUndefined();
  expectTraceOf(story.events, collector.spans);
});

test("each collector gets the starts that it has not had, but none that a sampler dropped", async () => {
  const [story, first, second] = [createStory(), await startCollector(), await startCollector()];
  addStart(story, { sampled: false });
  const kept = addStart(story);
  await exportLive(story.view, addStart(story), first.env);
  await exportLive(story.view, addStart(story), second.env);
  await exportLive(story.view, addStart(story), first.env);
  expectTraceOf(story.events.slice(kept), first.spans);
  expect(second.spans).toHaveLength(9);
});

test("a sampler that drops the trace also drops the starts that had none", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  addStart(story);
  const env = { ...collector.env, OTEL_TRACES_SAMPLER: "always_off" };
  expect(await exportLive(story.view, addStart(story, { sampled: false }), env)).toBeUndefined();
  expect(collector.requests).toEqual([]);
});

test.each([
  [401, 6],
  [400, 3],
])("after a %d, a resume leaves the collector with %d spans", async (status, count) => {
  const [story, collector] = [createStory(), await startCollector((number) => number === 1 && { status })];
  expect(await exportLive(story.view, addStart(story), collector.env)).toContain("3 spans did not arrive");
  await exportLive(story.view, addStart(story), collector.env);
  expect(collector.spans).toHaveLength(count);
});

test("a resume that begins while the start before it still sends repeats nothing", async () => {
  const [story, collector] = [createStory(), await startCollector((number) => number === 1 && { status: 503 })];
  const earlier = exportLive(story.view, addStart(story), collector.env);
  await expect.poll(() => collector.requests).not.toEqual([]);
  const later = exportLive(story.view, addStart(story), collector.env);
  expect(await Promise.all([earlier, later])).toEqual([undefined, undefined]);
  expectTraceOf(story.events, collector.spans);
});

test("what `brood trace` has sent is not sent again by a resume", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  addStart(story);
  await exportStored(story.view, collector.env);
  await exportLive(story.view, addStart(story), collector.env);
  expectTraceOf(story.events, collector.spans);
});

test("events that take the numbers of those lost to a power cut are sent", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  const kept = addStart(story) + story.events.length;
  addStart(story);
  await exportStored(story.view, collector.env);
  story.events.length = kept;
  await exportLive(story.view, addStart(story), collector.env);
  expect(collector.spans).toHaveLength(9);
});

test("a resume goes on exporting after a start of its own that only ended agents", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  const after = addStart(story, { offline: true });
  addStart(story);
  await exportLive(story.view, after, collector.env);
  expectTraceOf(story.events, collector.spans);
});

test("spans that are taken over are in no metric", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  addStart(story);
  await exportLive(story.view, addStart(story), { ...collector.env, OTEL_METRICS_EXPORTER: "otlp" });
  expect(collector.named("chat")).toHaveLength(2);
  expect(collector.metrics.get("gen_ai.client.operation.duration")).toMatchObject([{ count: 1 }]);
});

test("a batch that was denied between two that were taken is sent by a later start, and nothing else", async () => {
  const story = createStory();
  const collector = await startCollector((number) => [2, 4].includes(number) && { status: 404 });
  const env = { ...collector.env, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "1" };
  for (const _ of [1, 2]) expect(await exportLive(story.view, addStart(story), env)).toContain("1 span did not arrive");
  for (const _ of [1, 2]) expect(await exportLive(story.view, addStart(story), env)).toBeUndefined();
  expectTraceOf(story.events, collector.spans);
});
