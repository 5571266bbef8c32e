import { expect, test } from "vitest";
import { startCollector } from "../support/collector.ts";
import { freePort } from "../support/ports.ts";
import { createStory } from "../support/story.ts";
import { exportLive, shortRun } from "./export.ts";

const METRICS = { OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "otlp" };
const DELTA = { OTEL_EXPORTER_OTLP_METRICS_TEMPORALITY_PREFERENCE: "Delta" };

test("metrics count tokens, durations, live agents and recoveries, but no dead supervisor's", async () => {
  const [story, collector] = [createStory(), await startCollector()];
  story.run();
  story.create("1", "Work");
  const endDeadAttempt = story.attempt("1");
  story.reply("1", "Before");
  const after = story.events.length;
  const env = { ...collector.env, OTEL_TRACES_EXPORTER: "none", OTEL_METRICS_EXPORTER: "otlp" };
  const exported = exportLive(story.view, after, env);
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
  expect(await exportLive(shortRun().view, 0, env)).toContain("Not Found");
});

test.each(["TRACES", "METRICS"])("a collector of %s that never answers is given up, with a warning", async (signal) => {
  const collector = await startCollector(() => "hang");
  const env = { [`OTEL_EXPORTER_OTLP_${signal}_ENDPOINT`]: collector.url };
  expect(await exportLive(shortRun().view, 0, env, { graceMs: 300 })).toContain("did not answer in time");
});

test.each([
  ["totals", {}, { status: 503 }, 2],
  ["totals", {}, "reset", 2],
  ["deltas", DELTA, { status: 503 }, 2],
  ["deltas", DELTA, "reset", 1],
])("%s with %j that meet %j are sent %d times, and so never count twice", async (_, env, first, times) => {
  const collector = await startCollector((number) => number === 1 && first);
  const warning = await exportLive(shortRun().view, 0, { ...collector.env, ...METRICS, ...env });
  expect(collector.requests).toHaveLength(times);
  expect(warning).toEqual(times === 1 ? expect.stringContaining("metrics may not have arrived") : undefined);
  expect(collector.requests[0].body).toContain(`"aggregationTemporality":${env === DELTA ? 1 : 2}`);
});

test("metrics go out at their interval, and totals that arrive make up for those that did not", async () => {
  const [story, collector] = [createStory(), await startCollector((number) => number === 1 && { status: 500 })];
  const endRun = story.run();
  story.reply("1", "Working");
  const exported = exportLive(story.view, 0, {
    ...collector.env,
    ...METRICS,
    OTEL_METRIC_EXPORT_INTERVAL: "20",
    OTEL_EXPORTER_OTLP_METRICS_DEFAULT_HISTOGRAM_AGGREGATION: "base2_exponential_bucket_histogram",
  });
  await expect.poll(() => collector.metrics.get("gen_ai.client.token.usage")?.[0]).toHaveProperty("scale");
  endRun();
  expect(await exported).toBeUndefined();
});

test("Prometheus can scrape a live run, and a port that is taken stops no span", async () => {
  const [story, collector, port] = [createStory(), await startCollector(), await freePort()];
  const env = { ...collector.env, OTEL_METRICS_EXPORTER: "prometheus", OTEL_EXPORTER_PROMETHEUS_PORT: `${port}` };
  const scrape = async () => (await fetch(`http://127.0.0.1:${port}/metrics`)).text();
  const endRun = story.run();
  story.attempt("1");
  const exported = exportLive(story.view, 0, env);
  await expect.poll(scrape).toMatch(/^brood_agents_live.* 1$/m);
  expect(await exportLive(shortRun().view, 0, env)).toMatch(/not served to Prometheus.*EADDRINUSE/);
  expect(collector.spans).toHaveLength(5);
  endRun();
  expect(await exported).toBeUndefined();
  await expect(scrape()).rejects.toThrow();
});
