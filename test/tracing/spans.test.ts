import { expect, test } from "vitest";
import { exportStored } from "../../tracing/export.ts";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { createStory, TRACE_ID } from "../support/story.ts";
import { exportPatiently } from "./patient.ts";

const CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";
const crash = { status: "interrupted", failure: { cause: "crash", message: "SIGKILL" } };

async function exported(story, env = {}) {
  const collector = await startCollector();
  await exportStored(story.view, { ...collector.env, ...env });
  return collector;
}

async function exportedLive(story, env = {}) {
  const collector = await startCollector();
  expect(await exportPatiently(story.view, 0, { ...collector.env, ...env })).toBeUndefined();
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
    "gen_ai.usage.cache_write.input_tokens": 100,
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

const SECRETS = ["task", "steer", "refusal", "recovery", "reply", "argument", "result", "answer"].map(
  (kind) => `secret-${kind}`,
);

test.each([
  [undefined, []],
  ["NO_CONTENT", []],
  ["True", SECRETS],
  ["SPAN_AND_EVENT", SECRETS],
])("content goes out only when it is asked for: %s", async (value, expected) => {
  const work = (story) => {
    story.add("message.delivered", { agent: "1", from: "person", text: "secret-steer" });
    story.request("1")({ status: "error", failure: { cause: "server", message: "secret-refusal" } });
    story.add("recovery", { agent: "1", cause: "server", action: "retry", message: "secret-recovery" });
    story.reply("1", "secret-reply");
    story.call("1", "bash", { command: "secret-argument" })({ status: "error", result: "secret-result" });
  };
  const story = createStory().tell(work, { task: "secret-task", result: "secret-answer" });
  const { requests, spans } = await exported(story, { [CAPTURE]: value, OTEL_NODE_RESOURCE_DETECTORS: "all" });
  expect(SECRETS.filter((secret) => requests.some(({ body }) => body.includes(secret)))).toEqual(expected);
  expect(Object.keys(spans[0].resource).filter((key) => /^(process|host)\./.test(key))).toEqual([]);
});

test("huge content is cut, stays JSON, and goes in requests that a collector accepts", async () => {
  const story = createStory().tell((story) => {
    for (let count = 0; count < 100; count++) story.call("1", "write", { content: "語".repeat(200_000) })();
  });
  const { requests, named } = await exported(story, { [CAPTURE]: "true" });
  expect(JSON.parse(named("execute_tool")[99].attributes["gen_ai.tool.call.arguments"]).content).toContain("left out");
  expect(Math.max(...requests.map(({ body }) => Buffer.byteLength(body)))).toBeLessThan(4 * 1024 * 1024);
});

test("a resume exports what the dead supervisor left open, and nothing twice", async () => {
  const story = createStory();
  const endDeadRun = story.run();
  story.create("1", "Work");
  const endDeadAttempt = story.attempt("1");
  story.reply("1", "Thinking");
  story.add("recovery", { agent: "1", cause: "loop", action: "nudge" });
  const endDeadCall = story.call("1", "bash", {});
  story.die();
  const collector = await exportedLive(story);
  expect(collector.spans.map(({ name }) => name)).toEqual(["chat sonnet"]);

  const after = story.events.length;
  const endRun = story.run();
  const resumed = exportPatiently(story.view, after, { ...collector.env, OTEL_BSP_SCHEDULE_DELAY: "10" });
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
  ["an outer span that is not sampled", { traceparent: `00-${TRACE_ID}-00000000000000aa-00` }, {}],
  ["a sampler", undefined, { OTEL_TRACES_SAMPLER: "parentbased_traceidratio", OTEL_TRACES_SAMPLER_ARG: "0" }],
])("%s drops the whole of a live trace, and none of a stored one", async (_, outer, env) => {
  const story = createStory().tell((story) => story.delegate("1.1", "Look"), { outer });
  const collector = await exportedLive(story, env);
  expect(collector.spans).toEqual([]);
  await exportStored(story.view, { ...collector.env, ...env });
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
