import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { createStory, TRACE_ID } from "../support/story.ts";
import { exportLive, exportStored } from "./export.ts";

const crash = { status: "interrupted", failure: { cause: "crash", message: "SIGKILL" } };

async function exported(story, env = {}) {
  const collector = await startCollector();
  await exportStored(story.view, { ...collector.env, ...env });
  return collector;
}

async function exportedLive(story, env = {}) {
  const collector = await startCollector();
  expect(await exportLive(story.view, 0, { ...collector.env, ...env })).toBeUndefined();
  return collector;
}

test("spans have the journal's ids and times, and the GenAI names", async () => {
  const story = createStory().tell((story) => story.delegate("1.1", "Look"));
  const { spans, named } = await exported(story);

  expectTraceOf(story.events, spans);
  for (const { spanId, start, end } of spans) {
    expect([start, end]).toEqual(story.events.filter(({ span }) => span === spanId).map(({ time }) => time));
  }
  expect(spans.map(({ name }) => name)).toEqual([
    "chat sonnet",
    "invoke_agent general",
    "execute_tool delegate",
    "invoke_agent lead",
    "invoke_workflow brood",
  ]);
  expect(named("chat")[0]).toMatchObject({ kind: 3, error: undefined, resource: { "service.name": "brood" } });
  expect(named("chat")[0].attributes).toEqual({
    "gen_ai.operation.name": "chat",
    "gen_ai.provider.name": "anthropic",
    "gen_ai.request.model": "sonnet",
    "gen_ai.agent.name": "general",
    "gen_ai.conversation.id": "r1/1.1",
    "gen_ai.response.finish_reasons": ["stop"],
    "gen_ai.usage.input_tokens": 1200,
    "gen_ai.usage.output_tokens": 60,
    "gen_ai.usage.cache_read.input_tokens": 800,
    "gen_ai.usage.cache_creation.input_tokens": 100,
    "gen_ai.usage.cost": 0.01,
    "session.id": "r1",
    "brood.run.id": "r1",
    "brood.agent.id": "1.1",
    "brood.parent_tool_call_id": "for-1.1",
    "brood.request.purpose": "reply",
    "brood.cost_usd": 0.01,
  });
  expect(named("execute_tool")[0].attributes["gen_ai.tool.call.id"]).toBe("for-1.1");
});

test("an agent that is continued names the call that continued it", async () => {
  const story = createStory().tell((story) => {
    story.delegate("1.1", "Look");
    story.call("1", "agents", { action: "send" }, "again")();
    story.add("agent.continued", { agent: "1.1", parentToolCallId: "again", by: "1" });
    story.attempt("1.1", "again")();
  });
  const attempts = (await exported(story)).named("invoke_agent general");
  expect(attempts.map(({ attributes }) => attributes["brood.parent_tool_call_id"])).toEqual(["for-1.1", "again"]);
});

test("a recovery is on its attempt, else on the next one, else on the run", async () => {
  const story = createStory();
  const endRun = story.run();
  story.create("1", "Work");
  const endFirst = story.attempt("1");
  for (let count = 0; count < 200; count++) story.add("recovery", { agent: "1", cause: "stall", action: "retry" });
  endFirst(crash);
  story.add("recovery", { agent: "1", cause: "crash", action: "restart" });
  story.attempt("1")(crash);
  story.add("recovery", { agent: "1", cause: "frozen", action: "restart" });
  endRun({ status: "suspended", cause: "signal" });

  const { spans } = await exported(story);
  expect(spans.map(({ error, events }) => [error, events.length, events[0].name])).toEqual([
    ["crash", 200, "recovery: retry after stall"],
    ["crash", 1, "recovery: restart after crash"],
    ["signal", 1, "recovery: restart after frozen"],
  ]);
  expect(spans[2].events[0]).toMatchObject({
    time: story.events.at(-2).time,
    attributes: { "brood.agent.id": "1", "brood.recovery.cause": "frozen", "brood.recovery.action": "restart" },
  });
});

test.each([
  [`00-${TRACE_ID}-00000000000000aa-01`, ["00000000000000aa", "vendor=1"]],
  ["nonsense", [undefined, undefined]],
])("a run takes its parent from the context %s", async (traceparent, expected) => {
  const story = createStory().tell(() => {}, { outer: { traceparent, tracestate: "vendor=1" } });
  const { spans } = await exported(story);
  expectTraceOf(story.events, spans);
  expect([spans[1].parentSpanId, spans[0].traceState]).toEqual(expected);
});

test.each([
  ["an outer span that is not sampled", { outer: { traceparent: `00-${TRACE_ID}-00000000000000aa-00` } }],
  ["a sampler", { sampled: false }],
])("%s drops the whole of a live trace, and none of a stored one", async (_, start) => {
  const story = createStory().tell((story) => story.delegate("1.1", "Look"), start);
  const collector = await exportedLive(story);
  expect(collector.spans).toEqual([]);
  await exportStored(story.view, { ...collector.env, OTEL_TRACES_SAMPLER: "always_off" });
  expectTraceOf(story.events, collector.spans);
});

test("a clock that was set back loses no span", async () => {
  const story = createStory().tell((story) => story.wait(-60_000));
  expectTraceOf(story.events, (await exported(story)).spans);
});

test("a failed agent's span names the cause, and the span of its next try does not", async () => {
  const story = createStory();
  const endRun = story.run();
  story.create("1", "Fix");
  const endFirst = story.attempt("1");
  story.add("agent.ending", { agent: "1", status: "failed", cause: "loop", message: "The same call again" });
  endFirst({ status: "error" });
  story.add("agent.ended", { agent: "1", status: "failed", cause: "loop" });
  story.add("agent.continued", { agent: "1", parentToolCallId: null, by: null });
  story.attempt("1")({ status: "interrupted" });
  endRun({ status: "suspended" });
  const { named } = await exported(story);
  expect(named("invoke_agent").map(({ attributes, error }) => [attributes["error.type"], error])).toEqual([
    ["loop", "loop"],
    ["interrupted", "interrupted"],
  ]);
});

test("a resume's span links to the one before, and a fork's to its origin", async () => {
  const story = createStory();
  const forkedFrom = { run: "r0", traceId: "ab".repeat(16), span: "cd".repeat(8) };
  story.run({ plan: { kind: "task", task: "Go on", forkedFrom } })({ status: "suspended" });
  story.run()({ status: "suspended" });
  story.run()();
  const { spans } = await exported(story);
  expect(spans.map(({ links }) => links.map(({ traceId, spanId }) => [traceId, spanId]))).toEqual([
    [[forkedFrom.traceId, forkedFrom.span]],
    [[TRACE_ID, spans[0].spanId]],
    [[TRACE_ID, spans[1].spanId]],
  ]);
  expect(spans.map(({ attributes }) => attributes["brood.run.forked_from"])).toEqual(["r0", undefined, undefined]);
});

test("a provider has the name that the conventions give it", async () => {
  const story = createStory().tell((story) => {
    for (const model of ["google/gemini", "xai/grok", "constructor/own"]) story.request("1", { model })();
  });
  const providers = (await exported(story)).named("chat").map(({ attributes }) => attributes["gen_ai.provider.name"]);
  expect(providers).toEqual(["gcp.gemini", "x_ai", "constructor"]);
});

test("the limits on attributes and events cut a span, which counts what it has lost", async () => {
  const story = createStory().tell((story) => {
    for (const cause of ["stall", "crash", "loop"]) story.add("recovery", { agent: "1", cause, action: "retry" });
  });
  const { named } = await exported(story, {
    OTEL_ATTRIBUTE_COUNT_LIMIT: "1",
    OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT: "2",
    OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: "6",
    OTEL_SPAN_EVENT_COUNT_LIMIT: "1",
  });
  const [span] = named("invoke_agent");
  expect(span.attributes).toEqual({ "gen_ai.operation.name": "invoke", "brood.run.id": "r1" });
  expect(span).toMatchObject({ droppedAttributesCount: 4, droppedEventsCount: 2 });
  expect(span.events).toMatchObject([{ name: "recovery: retry after loop", droppedAttributesCount: 2 }]);
});
