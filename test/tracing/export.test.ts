import { context, propagation, trace } from "@opentelemetry/api";
import { expect, test } from "vitest";
import { UsageError } from "../../system/errors.ts";
import { expectTraceOf, startCollector } from "../support/collector.ts";
import { freePort } from "../support/ports.ts";
import { createStory, TRACE_ID } from "../support/story.ts";
import { exportLive, exportStored, longRun, shortRun } from "./export.ts";

const ENDPOINT = { OTEL_EXPORTER_OTLP_ENDPOINT: "http://127.0.0.1:1" };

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
      await exportLive(shortRun().view, 0, { ...collector.env, ...env });
      return collector;
    }),
  );
  expect([first, second].map(({ spans }) => spans[4].resource["service.name"])).toEqual(["first", "second"]);
  expect([first, second].map(({ requests }) => requests[0].headers["x-team"])).toEqual(["a", undefined]);
  expect(first.requests.map(({ path }) => path)).toEqual(["/v1/traces"]);
  expect(globals()).toEqual(before);
  expect(trace.getTracer("host").startSpan("own").isRecording()).toBe(false);
});

test("a lost batch is reported though later ones arrive", async () => {
  const collector = await startCollector((number) => number === 1 && { status: 400 });
  const env = { ...collector.env, OTEL_BSP_MAX_EXPORT_BATCH_SIZE: "2" };
  expect(await exportLive(shortRun().view, 0, env)).toContain("400");
  expect(collector.spans).toHaveLength(3);
});

test("a live run is not held to the usual queue of 2,048 spans", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  const endRun = story.run();
  story.create("1", "Work");
  const endAttempt = story.attempt("1");
  for (let count = 0; count < 2500; count++) story.reply("1", "Again");
  const exported = exportLive(story.view, 0, collector.env);
  await expect.poll(() => collector.spans.length).toBe(2500);
  endAttempt();
  endRun();
  expect(await exported).toBeUndefined();
  expectTraceOf(story.events, collector.spans);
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

  const port = await freePort();
  const env = { OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${port}`, OTEL_EXPORTER_OTLP_TIMEOUT: "500" };
  await expect(exportStored(shortRun().view, env)).rejects.toThrow(`ECONNREFUSED 127.0.0.1:${port}`);
});
