import { context, propagation, trace } from "@opentelemetry/api";
import { expect, test } from "vitest";
import { exportSettings } from "../../protocol/export-settings.ts";
import { UsageError } from "../../system/errors.ts";
import { exportLive, exportStored } from "../../tracing/export.ts";
import { expectTraceOf, freePorts, startCollector } from "../support/collector.ts";
import { createStory, TRACE_ID } from "../support/story.ts";
import { exportPatiently } from "./patient.ts";

const shortRun = () => createStory().tell((story) => story.delegate("1.1", "Look"));
const longRun = (replies) =>
  createStory().tell((story) => {
    for (let count = 0; count < replies; count++) story.reply("1", "Again");
  });
const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1" };

test.each([
  [{}, false, false],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: " ", OTEL_TRACES_EXPORTER: "", OTEL_SERVICE_NAME: "x" }, false, false],
  [ENDPOINT, true, false],
  [{ OTEL_EXPORTER_OTLP_TRACES_ENDPOINT: "x" }, true, false],
  [{ OTEL_EXPORTER_ZIPKIN_ENDPOINT: "x" }, true, false],
  [{ OTEL_TRACES_EXPORTER: "console" }, true, false],
  [{ OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: "x" }, false, true],
  [{ ...ENDPOINT, OTEL_METRICS_EXPORTER: "otlp" }, true, true],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: "None", OTEL_METRICS_EXPORTER: "none" }, false, false],
  [{ ...ENDPOINT, OTEL_METRICS_EXPORTER: "otlp", OTEL_SDK_DISABLED: "TRUE" }, false, false],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: "false" }, true, false],
])("with %j, traces are %s and metrics are %s", (env, traces, metrics) => {
  expect(exportSettings(env)).toMatchObject({ traces, metrics });
});

test("runs in one process export at once, each by its own variables, and leave the globals alone", async () => {
  const globals = () => [
    { ...globalThis[Symbol.for("opentelemetry.js.api.1")] },
    propagation.fields(),
    context.active(),
  ];
  const before = globals();
  const variables = [
    { OTEL_SERVICE_NAME: "first", OTEL_EXPORTER_OTLP_HEADERS: "x-team=a" },
    { OTEL_RESOURCE_ATTRIBUTES: "team=b,service.name=second" },
  ];
  const [first, second] = await Promise.all(
    variables.map(async (env) => {
      const collector = await startCollector();
      await exportPatiently(shortRun().view, 0, { ...collector.env, ...env });
      return collector;
    }),
  );
  expect([first, second].map(({ spans }) => spans[4].resource["service.name"])).toEqual(["first", "second"]);
  expect([first, second].map(({ requests }) => requests[0].headers["x-team"])).toEqual(["a", undefined]);
  expect(first.requests.map(({ path }) => path)).toEqual(["/v1/traces"]);
  expect(globals()).toEqual(before);
  expect(trace.getTracer("host").startSpan("own").isRecording()).toBe(false);
});

test.each([
  ["refuses the key", { status: 401 }, "401"],
  ["rejects some spans", { body: { partialSuccess: { rejectedSpans: 2 } } }, "rejectedSpans"],
])("a collector that %s gives a warning that names `brood trace`", async (_, answer, cause) => {
  const collector = await startCollector(() => answer);
  const warning = await exportPatiently(shortRun().view, 0, collector.env);
  expect(warning).toContain("`brood trace r1`");
  expect(warning).toContain(cause);
});

test("a lost batch is reported though later ones arrive", async () => {
  const collector = await startCollector((number) => number === 1 && { status: 400 });
  const env = { ...collector.env, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "2" };
  expect(await exportPatiently(shortRun().view, 0, env)).toContain("400");
  expect(collector.spans).toHaveLength(3);
});

test("a live run is not held to the SDK's queue of 2,048 spans", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  const endRun = story.run();
  story.create("1", "Work");
  const endAttempt = story.attempt("1");
  for (let count = 0; count < 2500; count++) story.reply("1", "Again");
  const exported = exportPatiently(story.view, 0, collector.env);
  await expect.poll(() => collector.spans.length).toBe(2500);
  endAttempt();
  endRun();
  expect(await exported).toBeUndefined();
  expectTraceOf(story.events, collector.spans);
});

test.each([
  [{ OTEL_TRACES_EXPORTER: "jaeger" }, "jaeger"],
  [{ OTEL_EXPORTER_OTLP_PROTOCOL: "http" }, "protocol"],
])("the wrong setting %j is named, and nothing is sent", async (wrong, words) => {
  const collector = await startCollector();
  const env = { ...collector.env, ...wrong };
  expect(await exportPatiently(shortRun().view, 0, env)).toContain(words);
  await expect(exportStored(shortRun().view, env)).rejects.toThrow(words);
  expect(collector.requests).toEqual([]);
});

test("a stored run of 100,000 events arrives whole", async () => {
  const [story, collector] = [longRun(50_000), await startCollector()];
  expect(await exportStored(story.view, collector.env)).toEqual({ spans: 50_002, traceId: TRACE_ID });
  expect(new Set(collector.spans.map(({ spanId }) => spanId)).size).toBe(50_002);
});

test("open spans are left out while their supervisor lives, and end as interrupted once it has died", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  story.run();
  story.create("1", "Work");
  story.attempt("1");
  story.call("1", "bash", {});
  expect(await exportStored(story.view, collector.env)).toMatchObject({ spans: 0 });
  story.die();
  await exportStored(story.view, collector.env);
  expectTraceOf(story.events, collector.spans);
  for (const span of collector.spans)
    expect(span).toMatchObject({ error: "interrupted", end: story.events.at(-1).time });
});

test.each([
  [{}, "OTEL_EXPORTER_OTLP_ENDPOINT="],
  [{ OTEL_EXPORTER_OTLP_ENDPOINT: "localhost:1" }, "http://"],
  [{ ...ENDPOINT, OTEL_SDK_DISABLED: "true" }, "OTEL_SDK_DISABLED"],
  [{ ...ENDPOINT, OTEL_TRACES_EXPORTER: "none" }, "OTEL_TRACES_EXPORTER"],
])("exporting a stored run with %j is a wrong call that names %s", async (env, remedy) => {
  const error = await exportStored(shortRun().view, env).catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  expect(error.message).toContain(remedy);
});

test("exporting a stored run stops at the first failure, and says what it was", async () => {
  const collector = await startCollector(() => ({ status: 403 }));
  await expect(exportStored(longRun(2000).view, collector.env)).rejects.toThrow("the collector answered 403");
  expect(collector.requests).toHaveLength(1);

  const [port] = await freePorts(1);
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_EXPORTER_OTLP_TIMEOUT: "500" };
  await expect(exportStored(shortRun().view, env)).rejects.toThrow(`ECONNREFUSED 127.0.0.1:${port}`);
});

test("metrics count tokens, durations, live agents and recoveries, but no dead supervisor's", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  story.run();
  story.create("1", "Work");
  const endDeadAttempt = story.attempt("1");
  story.reply("1", "Before");
  const after = story.events.length;
  const env = { ...collector.env, OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "otlp" };
  const exported = exportPatiently(story.view, after, env);
  endDeadAttempt({ status: "interrupted" });
  story.run();
  story.attempt("1")();
  story.attempt("1");
  story.request("1")({ status: "error", failure: { cause: "stall", message: "" } });
  story.add("recovery", { agent: "1", cause: "stall", action: "retry" });
  story.reply("1", "After");
  story.die();

  expect(await exported).toBeUndefined();
  expect(Object.fromEntries(collector.metrics)).toMatchObject({
    "gen_ai.client.token.usage": [
      { count: 1, sum: 1200, attributes: { "gen_ai.token.type": "input", "gen_ai.request.model": "sonnet" } },
      { count: 1, sum: 60, attributes: { "gen_ai.token.type": "output" } },
    ],
    "gen_ai.client.operation.duration": [{ sum: 0.1, attributes: { "error.type": "stall" } }, { sum: 0.1 }],
    "brood.agents.live": [{ asDouble: 1 }],
    "brood.recoveries": [{ asDouble: 1, attributes: { "brood.recovery.cause": "stall" } }],
  });
  expect(collector.spans).toEqual([]);
});

test("metrics that do not arrive give a warning too", async () => {
  const collector = await startCollector(() => ({ status: 404 }));
  const env = { OTEL_EXPORTER_OTLP_METRICS_ENDPOINT: `${collector.url}/v1/metrics` };
  expect(await exportPatiently(shortRun().view, 0, env)).toContain("Not Found");
});

test.each(["TRACES", "METRICS"])("a collector of %s that never answers is given up, with a warning", async (signal) => {
  const collector = await startCollector(() => "hang");
  const env = { [`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`]: collector.url };
  expect(await exportLive(shortRun().view, { after: 0 }, env, 2000)).toContain("did not answer in time");
});
