import { expect, test } from "vitest";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { createStory } from "../support/story.ts";
import { exportLive, exportStored } from "./export.ts";

const CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT";

async function exported(story, env = {}) {
  const collector = await startCollector();
  await exportStored(story.view, { ...collector.env, ...env });
  return collector;
}

const SECRETS = ["task", "steer", "refusal", "recovery", "reply", "argument", "result", "answer"].map(
  (kind) => `secret-${kind}`,
);

test.each([
  [undefined, []],
  ["NO_CONTENT", []],
  ["1", []],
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

test("a refresh has a span", async () => {
  const story = createStory().tell((story) => story.request("1", { purpose: "cache" })());
  const { spans } = await exported(story, { [CAPTURE]: "true" });
  const refreshes = spans.filter(({ attributes }) => attributes["brood.request.purpose"] === "cache");
  expect(refreshes).toHaveLength(1);
});

test("huge content is cut, stays JSON, and goes in requests that a collector accepts", async () => {
  const story = createStory().tell((story) => {
    for (let count = 0; count < 100; count++) story.call("1", "write", { content: "語".repeat(200_000) })();
  });
  const { requests, named } = await exported(story, { [CAPTURE]: "true" });
  expect(JSON.parse(named("execute_tool")[99].attributes["gen_ai.tool.call.arguments"]).content).toContain("left out");
  expect(Math.max(...requests.map(({ body }) => Buffer.byteLength(body)))).toBeLessThan(1024 * 1024);
});

test("no shape of content makes a request too large, or a span go missing", async () => {
  const text = "\u0001".repeat(64_000);
  const story = createStory().tell((story) => {
    for (let count = 0; count < 8; count++) story.add("message.delivered", { agent: "1", from: "person", text });
    story.reply("1", ...Array(20).fill(text));
    story.call("1", "edit", { edits: Array(300).fill("語".repeat(5000)) })({ result: text });
    story.call("1", "plot", { points: Array(300_000).fill(1.5) })();
    story.call("1", "ls", {}, "id".repeat(600_000))();
    for (let count = 0; count < 100; count++)
      story.add("recovery", { agent: "1", cause: "server", action: "retry", message: text });
  });
  const { env, requests, spans, named } = await startCollector();
  const warning = await exportLive(story.view, 0, { ...env, [CAPTURE]: "true" });
  expect(warning).toBe("Long texts were cut in 2 spans, to fit the collector's limit.");
  expectTraceOf(story.events, spans);
  expect(Math.max(...requests.map(({ bytes }) => bytes))).toBeLessThan(1024 * 1024);
  expect(JSON.parse(named("execute_tool edit")[0].attributes["gen_ai.tool.call.arguments"]).edits).toHaveLength(300);
  expect(JSON.parse(named("chat")[0].attributes["gen_ai.output.messages"])[0].parts).toHaveLength(20);
});

test("an agent's span has its task, what it was asked since, and its whole answer", async () => {
  const story = createStory();
  const tell = (from, text, topic = undefined) => story.add("message.delivered", { agent: "1", from, text, topic });
  const endRun = story.run();
  story.create("1", "Count");
  const endFirst = story.attempt("1");
  story.reply("1", { type: "call", id: "c", name: "ls", args: {} });
  endFirst({ status: "interrupted" });
  const endSecond = story.attempt("1");
  tell("person", "In French");
  story.reply("1", "un, ");
  tell("brood", "Go on", "length");
  story.reply("1", "deux");
  endSecond();
  endRun();
  const texts = (json = "[]") => JSON.parse(json).map(({ parts }) => parts[0].content);
  const spans = (await exported(story, { [CAPTURE]: "true" })).named("invoke_agent");
  expect(
    spans.map(({ attributes }) => ["input", "output"].map((way) => texts(attributes[`gen_ai.${way}.messages`]))),
  ).toEqual([
    [["Count"], []],
    [["Count", "In French"], ["un, deux"]],
  ]);
});
